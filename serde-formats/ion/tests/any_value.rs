//! The Ion types that the sensor model does not have. `DAMAGE_ROUNDS=100000` makes a long run of the damage.
#![allow(clippy::unwrap_used)]

use tidemill_api::{Codec, FaultKind};
use tidemill_ion::ion_rs::{Blob, Decimal, Element, IonData, Timestamp, ion_list};
use tidemill_ion::{Ion, MAX_DEPTH, MAX_SYMBOL_BYTES, structure};

const SAMPLES: [&str; 8] = [
    "[null,null.int,true,-12,123456789012345678901234567890123456789012,1.5e0,-0.01,12d20]",
    "[2007T,2007-02-23T,2007-02-23T12:14-00:00,2007-02-23T12:14:33.079-08:00]",
    r#"{'a b':"it's \"\xe9\"",'it\'s "':'',b:'null',c:'$10'}"#,
    r#"(a '+' 1 (b) "c d")"#,
    r#"[{{//8=}},{{"a, }\xff\0'"}}]"#,
    "a::'b c'::{d:e::[]}",
    r#"$ion_symbol_table::{symbols:["a",1.5,2007-02-23T12:14:33.079Z]} [$10]"#,
    r#"['''a''' /* b */ '''\u00e9\ud83d\ude00''', 0x1F, 0b1_0, +inf, {{'''a''' '''b'''}}]"#,
];

fn codecs() -> [Ion<Element>; 2] {
    [Ion::binary(), Ion::text()]
}

#[test]
fn every_type_survives_both_encodings() {
    for sample in SAMPLES {
        let value = Element::read_one(sample).unwrap();
        for codec in codecs() {
            let bytes = codec.encode_to_vec(&value).unwrap();
            assert!(IonData::eq(&codec.decode_bytes(&bytes).unwrap(), &value), "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn text_has_spaces_only_in_quotes_and_s_expressions() {
    let value = Element::read_one(r#"{ a: [1, "b, ]"], c: (d 2), e: {} }"#).unwrap();
    assert_eq!(Ion::text().encode_to_vec(&value).unwrap(), br#"{a:[1,"b, ]"],c:(d 2),e:{}}"#);
}

#[test]
fn what_is_too_deep_to_read_is_not_written() {
    let nested = |depth| (0..depth).fold(Element::from(1), |inner, _| ion_list![inner].into());
    for codec in codecs() {
        assert!(codec.encode_to_vec(&nested(MAX_DEPTH + 1)).is_err());
        let deepest = nested(MAX_DEPTH);
        assert_eq!(codec.decode_bytes(&codec.encode_to_vec(&deepest).unwrap()).unwrap(), deepest);
    }
}

#[test]
fn a_symbol_that_is_too_long_to_read_is_not_written() {
    let (codec, symbol) = (Ion::binary(), |length| Element::symbol("a".repeat(length)));
    assert!(codec.encode_to_vec(&symbol(MAX_SYMBOL_BYTES + 1)).is_err());
    let longest = symbol(MAX_SYMBOL_BYTES);
    assert_eq!(codec.decode_bytes(&codec.encode_to_vec(&longest).unwrap()).unwrap(), longest);
}

#[test]
fn a_struct_has_renamed_optional_and_typed_fields() {
    struct Payment {
        paid_at: Timestamp,
        amount: Decimal,
        receipt: Option<Blob>,
    }
    structure!(Payment { paid_at as "paidAt", amount, receipt });

    let codec = Ion::<Payment>::text();
    for (receipt, written) in [("", "null"), ("receipt:null.blob", "null"), ("receipt:{{aGk=}}", "{{aGk=}}")]
    {
        let payment =
            codec.decode_bytes(format!("{{amount:1.50,paidAt:2007T,{receipt}}}").as_bytes()).unwrap();
        let text = String::from_utf8(codec.encode_to_vec(&payment).unwrap()).unwrap();
        assert_eq!(text, format!("{{paidAt:2007T,amount:1.50,receipt:{written}}}"));
    }
    assert_eq!(codec.decode_bytes(b"{amount:1.}").err().unwrap().to_string(), "the field paidAt is missing");
}

#[test]
fn a_damaged_value_of_any_type_is_read_and_written_or_is_a_bad_record() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(5);
    let binary = SAMPLES.map(|text| Ion::binary().encode_to_vec(&Element::read_one(text).unwrap()).unwrap());
    for valid in SAMPLES.map(Vec::from).into_iter().chain(binary) {
        for _ in 0..rounds {
            let mut bytes = valid.clone();
            for _ in 0..random.u8(1..4) {
                let (at, other) = (random.usize(..bytes.len()), valid[random.usize(..valid.len())]);
                match random.u8(..5) {
                    0 => bytes[at] = random.u8(..),
                    1 => bytes[at] ^= 1 << random.u8(..8),
                    2 => bytes[at] = other,
                    3 => bytes.insert(at, other),
                    _ => drop(bytes.splice(at..at, vec![bytes[at]; random.usize(..40)])),
                }
            }
            let kind = std::panic::catch_unwind(|| {
                let [binary, text] = codecs();
                let written = |value| binary.encode_to_vec(&value).and(text.encode_to_vec(&value));
                text.decode_bytes(&bytes).and_then(written).err().map(|fault| fault.kind())
            });
            assert!(matches!(kind, Ok(None | Some(FaultKind::BadRecord))), "{}", bytes.escape_ascii());
        }
    }
}
