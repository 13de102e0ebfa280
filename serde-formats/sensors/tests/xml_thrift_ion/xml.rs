use sensors_formats::Format::Xml;

use crate::{MEGABYTE, assert_refused, decode, state, states};

const READING: &str = r#"<reading time="1970-01-01T00:00:00Z" position="on"/>"#;

fn document(attributes: &str, content: &str) -> String {
    format!("<SensorState {attributes}>{READING}{content}</SensorState>")
}

#[test]
fn an_id_is_escaped_as_by_jaxb_except_that_a_tab_survives() {
    let written = states(Xml).encode_to_vec(&state("<&>\"'é\t\n\r")).unwrap();
    let expected = document(r#"id="&lt;&amp;&gt;&quot;'é&#9;&#10;&#13;""#, "");
    assert!(written.ends_with(expected.as_bytes()));
    assert_eq!(decode(Xml, document("id='a\tb\r\nc'", "")).unwrap(), state("a b c"));
}

#[test]
fn a_character_outside_xml_is_refused_in_both_directions() {
    let fault = states(Xml).encode_to_vec(&state("a\x01")).unwrap_err();
    assert_eq!(fault.to_string(), "id: XML 1.0 cannot carry U+0001");
    for id in ["id='\x01'", "id='&#1;'", "id='\u{FFFF}'"] {
        assert_refused(Xml, document(id, ""), "id: XML 1.0 cannot carry");
    }
}

#[test]
fn a_root_in_a_namespace_is_refused_and_a_child_in_one_is_skipped() {
    assert_refused(Xml, document("id='a' xmlns='urn:x'", ""), "is in a namespace");
    assert_refused(Xml, "<x:SensorState xmlns:x='urn:x' id='a'/>", "instead of <SensorState>");
    let foreign = "<reading xmlns='urn:x' time='2000-01-01T00:00:00Z' position='off'/>";
    assert_eq!(decode(Xml, document("id='xmlns' xmlns=''", foreign)).unwrap(), state("xmlns"));
    assert_refused(Xml, format!("<SensorState id='a'>{foreign}</SensorState>"), "<reading> is missing");
}

#[test]
fn what_is_not_part_of_the_reading_is_skipped() {
    let root = document("id='a' b='c'", "text &amp; <?pi?><more><reading/></more>");
    let text = format!("\u{FEFF}<?xml version='1.0' encoding='utf-8'?><!-- c -->\n{root}\n<?pi?>");
    assert_eq!(decode(Xml, text).unwrap(), state("a"));
}

#[test]
fn an_ill_formed_document_is_refused_with_the_reason() {
    let valid = document("id='é'", "");
    for (text, reason) in [
        (String::new(), "no element"),
        (valid.repeat(2), "more than one root"),
        (format!("{valid}x"), "text outside"),
        (format!("<?xml version='1.0' encoding='ISO-8859-1'?>{valid}"), "instead of UTF-8"),
        (format!("<!-- c --><?xml version='1.0'?>{valid}"), "not at its start"),
        (valid.replace("</SensorState>", ""), "ends inside <SensorState>"),
        (valid.replace(":00Z", ":00"), "reading: time: cannot read \"1970-01-01T00:00:00\": it has no zone"),
        (document("id='a' id='b'", ""), "id: the attribute is given twice"),
        (document("id='a'", "<a></b>"), "expected `</a>`"),
        (document("id='a'", "&nope;"), "&nope; is unknown"),
    ] {
        assert_refused(Xml, text, reason);
    }
}

#[test]
fn entities_from_a_document_type_are_never_expanded() {
    for entities in ["<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>", "<!ENTITY b SYSTEM 'absent.txt'>"] {
        let text = format!("<!DOCTYPE SensorState [{entities}]>{}", document("id='&b;'", ""));
        assert_refused(Xml, text, "document type declaration");
    }
}

#[test]
fn elements_nest_up_to_the_limit() {
    let nested = |depth: usize| document("id='a'", &("<a>".repeat(depth - 1) + &"</a>".repeat(depth - 1)));
    assert!(decode(Xml, nested(tidemill_xml::MAX_DEPTH)).is_ok());
    assert_refused(Xml, nested(tidemill_xml::MAX_DEPTH + 1), "nest more than 64 deep");
    assert_refused(Xml, nested(MEGABYTE), "nest more than 64 deep");
}

#[test]
fn a_megabyte_of_anything_is_read_once() {
    let attributes: String = (0..MEGABYTE / 16).map(|number| format!("xmlns:a{number}='x' ")).collect();
    assert!(decode(Xml, document(&format!("{attributes} id='a'"), "")).is_ok());
    assert!(decode(Xml, document(&format!("id='{}'", "&amp;".repeat(MEGABYTE / 5)), "")).is_ok());
    assert!(decode(Xml, document("id='a'", &format!("<!--{}-->", "->".repeat(MEGABYTE / 2)))).is_ok());

    let long = "9".repeat(MEGABYTE);
    assert_refused(Xml, document("id='a'", "").replace("1970", &long), "no ISO 8601 date");
    assert_refused(Xml, document(&format!("id='&#{long};'"), ""), "id: ");
    assert_refused(Xml, document(&format!("id='&a{long};'"), ""), "id: ");
    assert_refused(Xml, document("id='a'", &format!("<a{long}></b>")), "expected `</a9");
}
