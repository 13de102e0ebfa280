use bytesize::ByteSize;

use crate::JobSettings;

const LEAST: ByteSize = ByteSize::mib(32);

/// The flag that bounds a job's memory.
#[derive(clap::Args, Clone, Copy)]
pub struct MemoryArgs {
    /// The most for caches, uncommitted changes and queues together; state beyond it is read from disk
    #[arg(long, value_name = "SIZE", value_parser = parse, default_value_t = ByteSize(JobSettings::DEFAULT_MEMORY as u64))]
    memory: ByteSize,
}

impl MemoryArgs {
    /// The value for [`JobSettings::memory`].
    pub fn bytes(self) -> usize {
        self.memory.0.try_into().unwrap_or(usize::MAX)
    }
}

fn parse(text: &str) -> Result<ByteSize, String> {
    match text.trim().parse() {
        Ok(size) if size >= LEAST => Ok(size),
        Ok(size) => Err(format!("that is {size}, and a job needs at least {LEAST}")),
        Err(_) => Err("write a number and a unit, such as 256MiB or 2GB".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_may_be_spelt_as_people_do() {
        for text in ["256MiB", "256 mib", "256Mi", "0.25GiB", "268435456"] {
            assert_eq!(parse(text), Ok(ByteSize::mib(256)), "{text}");
        }
        assert_eq!(parse("1g"), Ok(ByteSize::gb(1)));
        assert!(parse("256").unwrap_err().contains("256 B"));
        assert!(parse("plenty").unwrap_err().contains("such as"));
    }
}
