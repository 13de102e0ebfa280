use sensors_formats::Format::{IonBinary, IonText};
use tidemill_ion::MAX_DEPTH;

use crate::{MEGABYTE, assert_refused, decode, state, states};

const VALID: &str = r#"{id:"a",reading:{time:0,position:ON}}"#;
const VERSION_MARKER: &[u8] = b"\xE0\x01\x00\xEA";

fn with_unknown_field(value: &str) -> String {
    format!("{{more:{value},{}", &VALID[1..])
}

#[test]
fn text_is_escaped_as_by_ion_java() {
    let written = states(IonText).encode_to_vec(&state("a, }'\"\\\t\x01\x7Fÿ\u{100}")).unwrap();
    let expected = r#"{id:"a, }'\"\\\t\x01\x7f\xffĀ",reading:{time:0,position:ON}}"#;
    assert_eq!(String::from_utf8(written).unwrap(), expected);
}

#[test]
fn every_binary_message_carries_its_own_symbols() {
    let codec = states(IonBinary);
    let first = codec.encode_to_vec(&state("a")).unwrap();
    assert!(first.starts_with(VERSION_MARKER));
    assert_eq!(codec.encode_to_vec(&state("a")).unwrap(), first);
}

#[test]
fn comments_markers_and_later_values_are_ignored() {
    let text = format!("$ion_1_0 /* [[ */ // '\n{} 1 {{id:b}}", VALID.replace("ON", "'on'"));
    assert_eq!(decode(IonText, text).unwrap(), state("a"));
    let brackets = "[".repeat(100);
    for value in [&format!("\"\\\"{brackets}\""), &format!("'''\"'{brackets}'''"), "{{ //// }}", "(a +// b)"]
    {
        assert_eq!(decode(IonText, with_unknown_field(value)).unwrap(), state("a"));
    }
}

#[test]
fn a_value_of_another_type_is_refused_with_its_place() {
    for (right, wrong, reason) in [
        ("ON", "\"ON\"", "reading: position: it has the type string, but must be a symbol"),
        ("ON", "null.symbol", "position: it has the type null"),
        ("ON", "AJAR", "neither on nor off"),
        ("ON", "$0", "position: "),
        ("0", "0.", "reading: time: it has the type decimal"),
        ("0", "1970-01-01T00:00Z", "time: it has the type timestamp"),
        ("0", "9223372036854775808", "time: it does not fit the type i64"),
        ("\"a\"", "7", "id: it has the type int"),
        (VALID, "[]", "must be a struct"),
        (VALID, " ", "no value"),
    ] {
        assert_refused(IonText, VALID.replace(right, wrong), reason);
    }
}

#[test]
fn text_nests_up_to_the_limit() {
    for (open, close) in [("[", "]"), ("(", ")"), ("{a:", "}"), ("a::[", "]")] {
        let nested =
            |depth: usize| with_unknown_field(&(open.repeat(depth - 1) + "1" + &close.repeat(depth - 1)));
        assert!(decode(IonText, nested(MAX_DEPTH)).is_ok());
        assert_refused(IonText, nested(MAX_DEPTH + 1), "nest more than 32 deep");
        assert_refused(IonText, open.repeat(MEGABYTE), "nest more than 32 deep");
    }
}

#[test]
fn nesting_cannot_hide_behind_what_looks_like_a_comment_or_a_quote() {
    for level in ["(+// ", "(+/* ", "[{{//// }},", "[\"]\",", "['\\']',", "['''']''',", "[/*]*/", "[//]\r"] {
        assert_refused(IonText, level.repeat(MEGABYTE / 8), "nest more than 32 deep");
    }
    assert!(decode(IonText, "{".repeat(MEGABYTE)).is_err());
    assert_refused(IonText, format!("({})", "/* ".repeat(MEGABYTE / 3)), "inside a comment");
}

#[test]
fn binary_nests_up_to_the_limit() {
    // Each list has a length of three bytes, so that it can be written from the outside in.
    let lists = |depth: usize| {
        let header =
            |length: usize| [0xBE, (length >> 14) as u8, (length >> 7) as u8 & 0x7F, length as u8 | 0x80];
        VERSION_MARKER
            .iter()
            .copied()
            .chain((0..depth).rev().flat_map(|inner| header(4 * inner)))
            .collect::<Vec<_>>()
    };
    assert_refused(IonBinary, lists(MAX_DEPTH), "must be a struct");
    assert_refused(IonBinary, lists(MAX_DEPTH + 1), "nest more than 32 deep");
    assert_refused(IonBinary, lists(MEGABYTE / 4), "nest more than 32 deep");
}

#[test]
fn a_binary_length_that_does_not_add_up_is_refused() {
    let endless = vec![0x7E; MEGABYTE];
    for value in [
        &b"\x8E\x7F\x7F\x7F\x7F\x7F\x7F\x7F\x7F\xFF"[..],
        b"\xE3\x85\x84\x84\x84\x84\x84\x20",
        b"\xEF\x81",
        &endless,
    ] {
        assert_refused(IonBinary, [VERSION_MARKER, value].concat(), "a length in it is wrong");
    }
}

#[test]
fn a_shared_symbol_table_is_refused_however_many_symbols_it_claims() {
    let table = r#"$ion_symbol_table::{imports:[{name:"a",version:1,max_id:9223372036854775807}]}"#;
    assert_refused(IonText, format!("{table}{VALID}"), "could not find table");
    let table =
        b"\xEE\x96\x81\x83\xDE\x92\x86\xBE\x8F\xDE\x8D\x84\x81a\x88\x28\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
    assert_refused(IonBinary, [VERSION_MARKER, table].concat(), "could not find table");
}

#[test]
fn a_long_symbol_cannot_be_copied_once_for_each_reference() {
    let table = format!(r#"$ion_symbol_table::{{symbols:["{}"]}}"#, "a".repeat(MEGABYTE / 2));
    let references = format!("{{{}{}", "id:$10,".repeat(MEGABYTE / 14), &VALID[1..]);
    assert_refused(IonText, table + &references, "symbol of more than 256 bytes");
}

#[test]
fn long_runs_of_small_things_are_read_in_linear_time() {
    for piece in ["a ", "$1", "+ ", "'' ", "'''a''' ", "/**/", "a::b ", "{{}}", "[]", "2007T "] {
        let run = format!("({})", piece.repeat(MEGABYTE / 16 / piece.len()));
        assert!(decode(IonText, with_unknown_field(&run)).is_ok(), "{piece}");
    }
    let tables = r#"$ion_symbol_table::{imports:$ion_symbol_table,symbols:["a"]}"#.repeat(MEGABYTE / 64);
    assert!(decode(IonText, tables + VALID).is_ok());
}

#[test]
fn a_huge_number_is_refused_before_it_is_converted() {
    let digits = "9".repeat(MEGABYTE);
    for number in [digits.clone(), format!("-0x{digits}"), format!("1.{digits}"), format!("1d-{digits}")] {
        assert_refused(IonText, VALID.replace('0', &number), "more than 1000 digits");
    }
    assert_refused(
        IonBinary,
        [VERSION_MARKER, b"\x2E\x40\x00\x80", digits.as_bytes()].concat(),
        "more than 1000 digits",
    );
}

#[test]
fn text_that_makes_ion_rs_panic_is_refused() {
    assert_refused(IonText, VALID.replace("ON", "$99999999999999999999"), "symbol id");
    assert_refused(IonText, with_unknown_field("($1$99999999999999999999)"), "symbol id");
    assert_refused(IonText, VALID.replace("ON", r"'\U00110000'"), "beyond U+10FFFF");
    assert_refused(IonText, b"{id:\"\\n\xFF\"}", "utf-8");
}
