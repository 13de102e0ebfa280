//! Random cases. Times and durations are a few milliseconds apart, so ties and exact boundaries are common.

use std::env;
use std::ops::RangeInclusive;

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::case::{Case, Message, Step, Text};

/// One is empty and one is a prefix of another, which is what the layout of a store's keys can get wrong.
pub(crate) const KEYS: [&str; 5] = ["a", "b", "ab", "c", ""];
/// A value starts with one of these, which operators filter on or take as a new key.
const TAGS: [char; 4] = ['a', 'b', 'c', 'x'];
const MOST_STEPS: usize = 40;

/// The kind of input that an operator gets.
#[derive(Clone)]
pub(crate) struct Input {
    topics: &'static [&'static str],
    outputs: &'static [&'static str],
    parameters: Vec<(&'static str, RangeInclusive<i64>)>,
    has_headers: bool,
    has_pauses: bool,
    adjustments: Vec<fn(&mut Case)>,
}

impl Input {
    pub(crate) fn one_topic() -> Self {
        Self {
            topics: &["left"],
            outputs: &["out"],
            parameters: Vec::new(),
            has_headers: false,
            has_pauses: false,
            adjustments: Vec::new(),
        }
    }

    pub(crate) fn two_topics(&self) -> Self {
        Self { topics: &["left", "right"], ..self.clone() }
    }

    pub(crate) fn three_topics(&self) -> Self {
        Self { topics: &["left", "right", "third"], ..self.clone() }
    }

    pub(crate) fn two_outputs(&self) -> Self {
        Self { outputs: &["out", "other"], ..self.clone() }
    }

    /// Adds a parameter. At least a fifth of the cases have its lowest value.
    pub(crate) fn with(&self, name: &'static str, millis: RangeInclusive<i64>) -> Self {
        Self { parameters: [&self.parameters[..], &[(name, millis)]].concat(), ..self.clone() }
    }

    pub(crate) fn with_headers(&self) -> Self {
        Self { has_headers: true, ..self.clone() }
    }

    pub(crate) fn with_pauses(&self) -> Self {
        Self { has_pauses: true, ..self.clone() }
    }

    /// Keeps each case clear of one known difference, unless `ORACLE_UNMENDED` asks to see it.
    pub(crate) fn avoiding(&self, adjust: fn(&mut Case)) -> Self {
        if env::var_os("ORACLE_UNMENDED").is_some() {
            return self.clone();
        }
        Self { adjustments: [&self.adjustments[..], &[adjust]].concat(), ..self.clone() }
    }

    /// The cases depend on the operator's name and the seed alone, and a short run is the start of a long one.
    pub(crate) fn cases(&self, operator: &str, seed: u64, count: usize) -> Vec<Case> {
        let random = &mut Rng::with_seed(xxh3_64_with_seed(operator.as_bytes(), seed));
        (0..count).map(|_| self.case(operator, random)).collect()
    }

    fn case(&self, operator: &str, random: &mut Rng) -> Case {
        let draw = |(name, range): &(_, RangeInclusive<i64>)| {
            (*name, if one_in(5, random) { *range.start() } else { random.i64(range.clone()) })
        };
        let parameters = self.parameters.iter().map(draw).collect();
        let mut case =
            Case { operator: operator.into(), parameters, outputs: self.outputs, steps: self.steps(random) };
        self.adjustments.iter().for_each(|adjust| adjust(&mut case));
        case
    }

    fn steps(&self, random: &mut Rng) -> Vec<Step> {
        let keys = &KEYS[..random.usize(1..=KEYS.len())];
        let (stride, disorder) = (pick(&[1, 2, 4, 8], random), pick(&[0, 2, 6, 20], random));
        // Windows that would start before time 0 are special, so half of the cases start there.
        let mut latest = pick(&[0, 100_000], random);
        let mut value = None;
        let step = |number| {
            if self.has_pauses && one_in(3, random) {
                return Step::Pause(random.u64(0..=12));
            }
            let longest = if one_in(20, random) { 40 } else { stride };
            latest += random.i64(0..=longest);
            let delay = if one_in(3, random) { random.i64(0..=disorder) } else { 0 };
            if !one_in(10, random) {
                value = (!one_in(7, random)).then(|| format!("{}{number}", pick(&TAGS, random)));
            }
            Step::Send(Message {
                topic: pick(self.topics, random).into(),
                key: (!one_in(12, random)).then(|| pick(keys, random).into()),
                value: value.clone(),
                time: (latest - delay).max(0),
                headers: if self.has_headers { headers(random) } else { Vec::new() },
            })
        };
        let mut steps: Vec<_> = (0..MOST_STEPS).map(step).collect();
        steps.truncate(random.usize(2..=MOST_STEPS));
        steps
    }
}

fn headers(random: &mut Rng) -> Vec<(String, Text)> {
    let count = random.usize(0..3);
    let header = |_| {
        let value = pick(&[None, Some(""), Some("1"), Some("2")], random);
        (pick(&["trace", "unit"], random).into(), value.map(String::from))
    };
    (0..count).map(header).collect()
}

fn one_in(count: u32, random: &mut Rng) -> bool {
    random.u32(0..count) == 0
}

fn pick<T: Copy>(choices: &[T], random: &mut Rng) -> T {
    choices[random.usize(0..choices.len())]
}
