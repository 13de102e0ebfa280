//! Compares the results of runs without holding them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use tidemill::BoxError;
use tidemill::log::Partition;

use crate::contender::Contender;

/// How many results there are, and for each partition a hash that depends on their order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    results: u64,
    hashes: BTreeMap<Partition, u64>,
}

impl Digest {
    pub(crate) fn add(&mut self, partition: Partition, result: impl Hash) {
        let hash = self.hashes.entry(partition).or_default();
        *hash = hash_of((*hash, result));
        self.results += 1;
    }

    /// Of results whose order and partitions do not count.
    pub(crate) fn unordered(results: impl IntoIterator<Item: Hash>) -> Self {
        let add = |(count, sum): (u64, u64), result| (count + 1, sum.wrapping_add(hash_of(result)));
        let (results, sum) = results.into_iter().fold((0, 0), add);
        Self { results, hashes: [(Partition(0), sum)].into() }
    }
}

pub(crate) fn hash_of(item: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(item)
}

/// Holds runs on the same readings to the same results.
pub(crate) struct Referee {
    /// How many each run must give, where the readings tell.
    expected: Option<u64>,
    first: Option<Digest>,
    /// Whose results `first` holds.
    reference: &'static str,
}

impl Referee {
    pub(crate) fn expecting(results: Option<u64>) -> Self {
        Self { expected: results, first: None, reference: "the first run" }
    }

    pub(crate) fn with_model(model: Digest) -> Self {
        Self { expected: Some(model.results), first: Some(model), reference: "the model" }
    }

    pub(crate) fn check(&mut self, contender: &Contender, digest: Digest) -> Result<(), BoxError> {
        let (results, expected) = (digest.results, self.expected.unwrap_or(digest.results));
        if results != expected {
            return Err(format!("{contender} gave {results} results, and {expected} were due").into());
        }
        if *self.first.get_or_insert_with(|| digest.clone()) != digest {
            return Err(format!("the results of {contender} differ from those of {}", self.reference).into());
        }
        Ok(())
    }

    pub(crate) fn announce(&self) {
        let results = self.first.as_ref().map_or(0, |first| first.results);
        println!("  all runs gave the {results} results of {}", self.reference);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(results: &[(u32, char)]) -> Digest {
        let mut digest = Digest::default();
        results.iter().for_each(|&(partition, result)| digest.add(Partition(partition), result));
        digest
    }

    #[test]
    fn order_counts_within_a_partition_and_not_between_partitions() {
        let first = digest(&[(0, 'a'), (0, 'b'), (1, 'c')]);
        assert_eq!(first, digest(&[(1, 'c'), (0, 'a'), (0, 'b')]));
        assert_ne!(first, digest(&[(0, 'b'), (0, 'a'), (1, 'c')]));
        assert_ne!(first, digest(&[(0, 'a'), (1, 'b'), (1, 'c')]));
    }

    #[test]
    fn an_unordered_digest_ignores_order_but_not_repeats() {
        assert_eq!(Digest::unordered("aab".chars()), Digest::unordered("aba".chars()));
        assert_ne!(Digest::unordered("aab".chars()), Digest::unordered("abb".chars()));
    }

    #[test]
    fn missing_and_different_results_are_refused() {
        let mut referee = Referee::expecting(Some(1));
        assert!(referee.check(&Contender::TIDEMILL, digest(&[])).is_err());
        assert!(referee.check(&Contender::TIDEMILL, digest(&[(0, 'a')])).is_ok());
        assert!(referee.check(&Contender::TIDEMILL, digest(&[(0, 'b')])).is_err());
    }
}
