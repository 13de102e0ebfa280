//! The codecs against a registry over real HTTP.
#![allow(clippy::unwrap_used)]

use std::net::TcpListener;

use openssl::{asn1, bn, ec, hash, nid, pkey, x509};
use serde::{Deserialize, Serialize};
use tidemill_api::{Codec, Decoding, Encoding, Fault, FaultKind, HeadersBuf, Role};
use tidemill_avro::AvroSchema;
use tidemill_confluent::mock::MockRegistry;
use tidemill_confluent::{Auth, Confluent, Registry, RegistrySettings, SubjectStrategy};
use tidemill_protobuf::Protobuf;

#[derive(Clone, PartialEq, Serialize, Deserialize, prost::Message)]
struct Order {
    #[prost(int64, tag = "1")]
    cents: i64,
}

const ORDER: Order = Order { cents: 7 };
const AVRO: &str =
    r#"{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"cents","type":"long"}]}"#;

fn avro(url: &str, change: impl FnOnce(&mut RegistrySettings)) -> Confluent<Order> {
    let mut settings = RegistrySettings::new(url);
    change(&mut settings);
    Confluent::avro(&Registry::new(settings).unwrap(), &AvroSchema::parse(AVRO).unwrap())
}

fn write(codec: &Confluent<Order>, role: Role) -> Result<(Vec<u8>, HeadersBuf), Fault> {
    let (mut bytes, mut headers) = Default::default();
    codec.encode(&ORDER, &mut bytes, &mut Encoding { topic: "orders", role, headers: &mut headers })?;
    Ok((bytes, headers))
}

fn kind<T>(result: Result<T, Fault>) -> Option<FaultKind> {
    result.err().map(|fault| fault.kind())
}

#[test]
fn each_strategy_names_its_subjects() {
    for (strategy, expected) in [
        (SubjectStrategy::Topic, &["orders-key", "orders-value"][..]),
        (SubjectStrategy::Record, &["shop.Order"]),
        (SubjectStrategy::TopicRecord, &["orders-shop.Order"]),
    ] {
        let mock = MockRegistry::start().unwrap();
        let codec = avro(mock.url(), |settings| settings.subjects = strategy);
        for role in [Role::Key, Role::Value] {
            assert_eq!(write(&codec, role).unwrap().0, [0, 0, 0, 0, 1, 14]);
        }
        assert_eq!(mock.subjects(), expected);
    }
}

#[test]
fn the_registry_is_off_the_record_path_for_known_and_for_unknown_ids() {
    let mock = MockRegistry::start().unwrap();
    let codec = avro(mock.url(), |_| {});
    for _ in 0..1000 {
        assert_eq!(codec.decode_bytes(&write(&codec, Role::Value).unwrap().0).unwrap(), ORDER);
        assert_eq!(kind(codec.decode_bytes(&[0, 0, 0, 0, 9, 14])), Some(FaultKind::BadRecord));
    }
    assert!(mock.requests() < 20, "{}", mock.requests());
}

#[test]
fn without_auto_registration_the_schema_must_be_there() {
    let mock = MockRegistry::start().unwrap();
    let codec = avro(mock.url(), |settings| settings.auto_register = false);
    assert_eq!((kind(write(&codec, Role::Value)), mock.subjects().len()), (Some(FaultKind::Fatal), 0));
    write(&avro(mock.url(), |_| {}), Role::Value).unwrap();
    write(&codec, Role::Value).unwrap();
}

#[test]
fn a_guid_in_a_header_leaves_the_bytes_bare() {
    let mock = MockRegistry::start().unwrap();
    let (bytes, headers) =
        write(&avro(mock.url(), |settings| settings.id_in_header = true), Role::Key).unwrap();
    assert_eq!((&bytes[..], headers.view().get("__key_schema_id").unwrap().len()), (&[14][..], 17));
    let at = Decoding { topic: "orders", role: Role::Key, headers: headers.view() };
    assert_eq!(avro(mock.url(), |_| {}).decode(&bytes, &at).unwrap(), ORDER);
}

#[test]
fn a_failing_registry_never_makes_a_bad_record_and_is_not_remembered() {
    let mock = MockRegistry::start().unwrap();
    let bytes = write(&avro(mock.url(), |_| {}), Role::Value).unwrap().0;
    let codec = avro(mock.url(), |_| {});
    let (passing, fatal) = (Some(FaultKind::Passing), Some(FaultKind::Fatal));
    for (status, expected) in [
        (500, passing),
        (503, passing),
        (429, passing),
        (401, fatal),
        (404, fatal),
        (409, fatal),
        (302, fatal),
    ] {
        mock.fail_with(Some(status));
        assert_eq!(
            [kind(codec.decode_bytes(&bytes)), kind(write(&codec, Role::Value))],
            [expected; 2],
            "{status}"
        );
    }
    mock.fail_with(None);
    assert_eq!(codec.decode_bytes(&bytes).unwrap(), ORDER);
}

#[test]
fn a_registry_that_is_away_passes_or_gives_way_to_the_next() {
    let mock = MockRegistry::start().unwrap();
    let away = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    assert_eq!(kind(write(&avro(&away, |_| {}), Role::Value)), Some(FaultKind::Passing));
    write(&avro(&format!("{away}, {}/", mock.url()), |_| {}), Role::Value).unwrap();
}

#[test]
fn logins_are_sent_and_never_shown() {
    let mock = MockRegistry::start().unwrap();
    let with_login = mock.url().replace("//", "//ann:hunter%402@");
    let basic = Auth::Basic { user: "ann".into(), password: "hunter@2".into() };
    for (url, auth, header) in [
        (mock.url(), Some(basic), "Basic YW5uOmh1bnRlckAy"),
        (&with_login, None, "Basic YW5uOmh1bnRlckAy"),
        (mock.url(), Some(Auth::Bearer("hunter2".into())), "Bearer hunter2"),
    ] {
        let codec = avro(url, |settings| settings.auth = auth);
        mock.require("something else");
        let refusal = write(&codec, Role::Value).unwrap_err().to_string();
        assert!(refusal.contains("401") && !refusal.contains("hunter"), "{refusal}");
        mock.require(header);
        write(&codec, Role::Value).unwrap();
    }
    for url in ["ann:hunter2@host", "http://ann:hunter/2@host", ""] {
        assert!(!Registry::new(RegistrySettings::new(url)).err().unwrap().to_string().contains("hunter"));
    }
}

/// A certificate for 127.0.0.1 that signs itself, and its key.
fn certificate() -> Result<(Vec<u8>, Vec<u8>), openssl::error::ErrorStack> {
    let key = pkey::PKey::from_ec_key(ec::EcKey::generate(&*ec::EcGroup::from_curve_name(
        nid::Nid::X9_62_PRIME256V1,
    )?)?)?;
    let (mut name, mut builder) = (x509::X509Name::builder()?, x509::X509::builder()?);
    name.append_entry_by_text("CN", "registry")?;
    let name = name.build();
    builder.set_version(2)?;
    builder.set_serial_number(&*bn::BigNum::from_u32(1)?.to_asn1_integer()?)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    builder.set_not_before(&*asn1::Asn1Time::from_unix(0)?)?;
    builder.set_not_after(&*asn1::Asn1Time::days_from_now(1)?)?;
    builder.set_pubkey(&key)?;
    builder.append_extension(
        x509::extension::SubjectAlternativeName::new()
            .ip("127.0.0.1")
            .build(&builder.x509v3_context(None, None))?,
    )?;
    builder.sign(&key, hash::MessageDigest::sha256())?;
    Ok((builder.build().to_pem()?, key.private_key_to_pem_pkcs8()?))
}

#[test]
fn tls_trusts_the_given_authority_and_no_other() {
    let ((certificate, key), file) = (certificate().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, [&certificate[..], &key].concat()).unwrap();
    let mock = MockRegistry::start_tls(certificate, key).unwrap();
    assert_eq!(kind(write(&avro(mock.url(), |_| {}), Role::Value)), Some(FaultKind::Fatal));
    let trusting = |settings: &mut RegistrySettings| {
        (settings.ca_file, settings.identity_file) = (Some(file.path().into()), Some(file.path().into()));
    };
    write(&avro(mock.url(), trusting), Role::Value).unwrap();
}

#[test]
fn an_avro_writers_references_are_fetched() {
    let mock = MockRegistry::start().unwrap();
    let tag = r#"{"type":"enum","name":"Tag","symbols":["A","B"]}"#;
    let order = r#"{"type":"record","name":"Order","fields":[{"name":"tag","type":"Tag"},{"name":"cents","type":"long"}]}"#;
    let (guid, reference) =
        (uuid::Uuid::nil(), serde_json::json!({"name": "Tag", "subject": "a/tag", "version": 1}));
    let schemas = serde_json::json!([
        {"id": 1, "guid": guid, "subjects": ["a/tag"], "schema": tag},
        {"id": 2, "guid": guid, "subjects": [], "schema": order, "references": [reference]},
    ]);
    mock.load(&schemas.to_string()).unwrap();
    assert_eq!(avro(mock.url(), |_| {}).decode_bytes(&[0, 0, 0, 0, 2, 2, 14]).unwrap(), ORDER);
}

#[test]
fn protobuf_registers_its_imports_and_tells_the_messages_of_a_file_apart() {
    let mock = MockRegistry::start().unwrap();
    let shop = r#"syntax = "proto3"; package shop; import "base/unit.proto"; import "google/protobuf/any.proto";
        message Refund { int64 cents = 1; }
        message Cart { map<string, int64> counts = 1; message Order { int64 cents = 1; } }"#;
    let files = [("base/unit.proto", r#"syntax = "proto3"; message Unit {}"#), ("shop.proto", shop)];
    let codec =
        |message| Confluent::protobuf(&mock.connect().unwrap(), Protobuf::<Order>::new(), message, &files);

    let bytes = write(&codec("shop.Cart.Order").unwrap(), Role::Value).unwrap().0;
    assert_eq!(bytes, [0, 0, 0, 0, 2, 4, 2, 0, 8, 7]);
    assert_eq!(mock.subjects(), ["base/unit.proto", "orders-value"]);
    assert_eq!(codec("shop.Cart.Order").unwrap().decode_bytes(&bytes).unwrap(), ORDER);
    assert_eq!(kind(codec("shop.Refund").unwrap().decode_bytes(&bytes)), Some(FaultKind::BadRecord));
    assert_eq!(kind(avro(mock.url(), |_| {}).decode_bytes(&bytes)), Some(FaultKind::BadRecord));
    assert!(codec("shop.Missing").is_err());
}
