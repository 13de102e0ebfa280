//! Both contenders through one input, in turn.

use std::num::NonZeroUsize;
use std::ops::Range;

use tidemill::BoxError;

use crate::application::Application;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::figures::Figures;
use crate::input::Input;
use crate::measure::measure;

pub(super) struct Race<'a> {
    pub(super) input: &'a Input<'a>,
    /// The readings that count. Those before them are the warm-up.
    pub(super) timed: Range<u64>,
}

impl Race<'_> {
    /// Prints each run, then the medians and their ratio.
    pub(super) fn run(
        &self,
        [ours, theirs]: [&Contender; 2],
        rounds: NonZeroUsize,
        mut referee: Referee,
    ) -> Result<(), BoxError> {
        let mut runs = [Vec::new(), Vec::new()];
        for _ in 0..rounds.get() {
            for (contender, runs) in [ours, theirs].into_iter().zip(&mut runs) {
                let application = Application::create(self.input)?;
                let figures = measure(&application, contender, &self.timed)?;
                println!("  {contender:<26}{figures}");
                referee.check(contender, application.digest()?)?;
                application.discard()?;
                runs.push(figures);
            }
        }
        referee.announce();
        let [our_median, their_median] = runs.map(|runs| Figures::median(&runs));
        if rounds.get() > 1 {
            println!("  medians of {rounds} runs\n  {ours:<26}{our_median}\n  {theirs:<26}{their_median}");
        }
        println!("  {:<26}{}", "ratio", our_median.relative_to(&their_median));
        Ok(())
    }

    /// One run whose results are not looked at.
    pub(super) fn trial(&self, contender: &Contender) -> Result<Figures, BoxError> {
        let application = Application::create(self.input)?;
        let figures = measure(&application, contender, &self.timed);
        application.discard().and(figures)
    }
}
