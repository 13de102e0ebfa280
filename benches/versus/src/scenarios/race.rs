//! Both contenders through one input, in turn.

use std::iter::zip;
use std::num::NonZeroUsize;
use std::ops::Range;

use tidemill::BoxError;

use crate::application::Application;
use crate::contender::Contender;
use crate::digest::{Digest, Referee};
use crate::figures::Figures;
use crate::input::Input;
use crate::measure::measure;

pub(super) struct Race<'a> {
    pub(super) input: &'a Input<'a>,
    /// The readings that count. Those before them are the warm-up.
    pub(super) timed: Range<u64>,
}

impl Race<'_> {
    pub(super) fn run(
        &self,
        contenders: [&Contender; 2],
        rounds: NonZeroUsize,
        referee: Referee,
    ) -> Result<(), BoxError> {
        take_turns(&contenders, rounds, referee, |contender| {
            let application = Application::create(self.input)?;
            let outcome = (measure(&application, contender, &self.timed)?, application.digest()?);
            application.discard().map(|()| outcome)
        })
    }

    /// One run whose results are not looked at.
    pub(super) fn trial(&self, contender: &Contender) -> Result<Figures, BoxError> {
        let application = Application::create(self.input)?;
        let figures = measure(&application, contender, &self.timed);
        application.discard().and(figures)
    }
}

/// Prints each run, then the medians, and the ratio of Tidemill's, if it is first, to each other's.
pub(super) fn take_turns(
    contenders: &[&Contender],
    rounds: NonZeroUsize,
    mut referee: Referee,
    run: impl Fn(&Contender) -> Result<(Figures, Digest), BoxError>,
) -> Result<(), BoxError> {
    let mut runs = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds.get() {
        for (contender, runs) in zip(contenders, &mut runs) {
            let (figures, digest) = run(contender)?;
            println!("  {contender:<26}{figures}");
            referee.check(contender, digest)?;
            runs.push(figures);
        }
    }
    referee.announce();
    let medians: Vec<_> = runs.iter().map(|runs| Figures::median(runs)).collect();
    if rounds.get() > 1 {
        println!("  medians of {rounds} runs");
        zip(contenders, &medians).for_each(|(contender, median)| println!("  {contender:<26}{median}"));
    }
    if let ([Contender::Tidemill { .. }, ..], [ours, theirs @ ..]) = (contenders, &medians[..]) {
        theirs.iter().for_each(|theirs| println!("  {:<26}{}", "ratio", ours.relative_to(theirs)));
    }
    Ok(())
}
