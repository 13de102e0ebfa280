//! The kinds of field that the sensor model does not have.
#![allow(clippy::unwrap_used)]

use tidemill_api::Codec;
use tidemill_xml::{MAX_DEPTH, Xml, element};

#[derive(Debug, Default, PartialEq)]
struct Part {
    in_stock: bool,
    weight: Option<f64>,
    name: Option<String>,
    parts: Vec<Part>,
}

element!(Part { attributes: [in_stock as "in-stock", weight], children: [name, parts as "part"] });

fn codec() -> Xml<Part> {
    Xml::new("part")
}

#[test]
fn optional_and_repeated_fields_are_written_only_where_they_have_a_value() {
    let parts = vec![Part::default(), Part { weight: Some(f64::NEG_INFINITY), ..Part::default() }];
    let part = Part { in_stock: true, weight: Some(1.5), name: Some(" a\r\n]]>".into()), parts };
    let written = String::from_utf8(codec().encode_to_vec(&part).unwrap()).unwrap();
    let expected = concat!(
        r#"<part in-stock="true" weight="1.5"><name> a&#13;&#10;]]&gt;</name>"#,
        r#"<part in-stock="false"/><part in-stock="false" weight="-INF"/></part>"#
    );
    assert_eq!(written.split_once("?>").unwrap().1, expected);
    assert_eq!(codec().decode_bytes(written.as_bytes()).unwrap(), part);
}

#[test]
fn text_is_joined_across_references_cdata_and_comments() {
    let text =
        b"<part in-stock=' 1 '><name>a&lt;&#233;<!-- c --><![CDATA[&]]><b>skipped</b>\r\n</name></part>";
    assert_eq!(codec().decode_bytes(text).unwrap().name.unwrap(), "a<é&\n");
}

#[test]
fn an_error_names_the_way_to_its_place() {
    let fault = codec().decode_bytes(b"<part in-stock='1'><part in-stock='yes'/></part>").unwrap_err();
    assert_eq!(fault.to_string(), r#"part: in-stock: cannot read "yes": it is neither true nor false"#);
}

#[test]
fn a_recursive_type_has_the_same_depth_limit_in_both_directions() {
    let nested =
        |depth| (1..depth).fold(Part::default(), |part, _| Part { parts: vec![part], ..Part::default() });
    let deepest = nested(MAX_DEPTH);
    assert_eq!(codec().decode_bytes(&codec().encode_to_vec(&deepest).unwrap()).unwrap(), deepest);
    assert!(codec().encode_to_vec(&nested(MAX_DEPTH + 1)).is_err());
    assert!(codec().decode_bytes("<part in-stock='1'>".repeat(100_000).as_bytes()).is_err());
}
