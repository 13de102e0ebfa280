//! Seeded damage to the vectors. `DAMAGE_ROUNDS=100000` makes a long run of it.

use serde_json::Value;
use tidemill_api::{FaultKind, SharedCodec};

use crate::{FORMATS, durations, states};

/// Pieces of syntax that random bytes would hardly ever form.
const PIECES: &str = r#"<a> </a> <![CDATA[ ]]> <!-- --> <? ?> <!DOCTYPE & &#x xmlns= ' " ''' \ \U \u \x d800 // /*
    */ {{ }} { } [ ] ( ) :: : , $ $0 $ion_1_0 $ion_symbol_table:: {symbols:[ imports: null. 99999999999999999999 0x
    _ - . e d T Z PT H +23:59"#;

fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng, pieces: &[&str]) {
    let at = random.usize(..bytes.len());
    let end = bytes.len().min(at + random.usize(1..12));
    match random.u8(..7) {
        0 => bytes.truncate(at + 1),
        1 => bytes[at] = random.u8(..),
        2 => bytes[at] ^= 1 << random.u8(..8),
        3 => bytes[at] = bytes[at] & 0x0F | random.u8(..) & 0xF0,
        4 => drop(bytes.drain(at + 1..end)),
        5 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        _ => drop(bytes.splice(at..at, random.choice(pieces).unwrap().bytes())),
    }
}

/// Whatever is accepted must also survive being written and read again.
fn check<T: PartialEq + 'static>(codec: &SharedCodec<T>, bytes: &[u8]) -> bool {
    match codec.decode_bytes(bytes) {
        Ok(item) => codec
            .encode_to_vec(&item)
            .and_then(|bytes| codec.decode_bytes(&bytes))
            .is_ok_and(|again| again == item),
        Err(fault) => fault.kind() == FaultKind::BadRecord,
    }
}

#[test]
fn a_message_damaged_several_times_is_a_value_or_a_bad_record() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    let (mut random, pieces) = (fastrand::Rng::with_seed(4), Vec::from_iter(PIECES.split_whitespace()));
    for line in include_str!("../vectors/vectors.jsonl").lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        let Some(format) = FORMATS.into_iter().find(|format| vector["format"] == format.name()) else {
            continue;
        };
        let valid = hex::decode(vector["hex"].as_str().unwrap()).unwrap();
        let (states, durations, is_state) =
            (states(format), durations(format), vector["type"] == "SensorState");
        for _ in 0..rounds {
            let mut bytes = valid.clone();
            for _ in 0..random.u8(1..5) {
                damage(&mut bytes, &mut random, &pieces);
            }
            let holds = || if is_state { check(&states, &bytes) } else { check(&durations, &bytes) };
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(holds));
            assert!(matches!(outcome, Ok(true)), "{format}: {}", bytes.escape_ascii());
        }
    }
}
