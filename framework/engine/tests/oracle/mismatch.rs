//! Finds the cases on which the two engines differ, and makes one of them small enough to read.

use std::{fmt, thread};

use crate::case::{Answer, Case};
use crate::java::Java;
use crate::{Operator, driver};

pub(crate) struct Mismatch {
    case: Case,
    java: Answer,
    ours: Answer,
}

impl Mismatch {
    /// Runs the cases, and keeps those with another answer than Java's. A failure never counts as equal.
    pub(crate) fn all(operator: &Operator, cases: Vec<Case>, expected: Vec<Answer>) -> Vec<Self> {
        assert_eq!(cases.len(), expected.len());
        let share = cases.len() / thread::available_parallelism().map_or(1, usize::from) + 1;
        let run = |cases: &[Case]| cases.iter().map(|case| driver::run(operator, case)).collect::<Vec<_>>();
        let answers: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = cases.chunks(share).map(|cases| scope.spawn(move || run(cases))).collect();
            threads.into_iter().flat_map(|thread| thread.join().expect("the driver catches panics")).collect()
        });
        let runs = cases.into_iter().zip(expected).zip(answers);
        runs.map(|((case, java), ours)| Self { case, java, ours }).filter(Self::is_real).collect()
    }

    fn is_real(&self) -> bool {
        self.java.steps != self.ours.steps || self.java.failure.is_some() || self.ours.failure.is_some()
    }

    /// The number of steps up to the first difference.
    pub(crate) fn len(&self) -> usize {
        1 + self.java.steps.iter().zip(&self.ours.steps).take_while(|(java, ours)| java == ours).count()
    }

    /// Leaves out steps for as long as the engines still differ.
    pub(crate) fn shrink(mut self, operator: &Operator, java: &mut Java) -> Self {
        loop {
            self.case.steps.truncate(self.len());
            let without = |step| {
                let mut case = self.case.clone();
                case.steps.remove(step);
                case
            };
            let cases: Vec<_> = (0..self.case.steps.len()).map(without).collect();
            let expected = java.answers(&cases);
            match Self::all(operator, cases, expected).into_iter().min_by_key(Self::len) {
                Some(shorter) => self = shorter,
                None => return self,
            }
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {} with {:?}", self.case.operator, self.case.parameters)?;
        let engines = [("Kafka Streams", &self.java), ("Tidemill", &self.ours)];
        for (number, step) in self.case.steps.iter().enumerate() {
            writeln!(f, "  {step}")?;
            let agreed = [("both", &self.java)];
            let is_agreed = self.java.steps.get(number) == self.ours.steps.get(number);
            for (engine, answer) in if is_agreed { &agreed[..] } else { &engines } {
                let written = answer.steps.get(number).map_or(&[][..], Vec::as_slice);
                if written.is_empty() && !is_agreed {
                    writeln!(f, "    {engine:>13}  nothing")?;
                }
                written.iter().try_for_each(|message| writeln!(f, "    {engine:>13}  {message}"))?;
            }
        }
        for (engine, answer) in engines {
            answer.failure.iter().try_for_each(|failure| writeln!(f, "  {engine} failed: {failure}"))?;
        }
        Ok(())
    }
}
