use proptest::prelude::*;

use super::*;

pub fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        "-?[1-9][0-9]{0,30}".prop_map(|digits| Json::parse(&digits).unwrap()),
        any::<f64>().prop_map(|value| Float::new(value).map_or(Json::Null, Json::Float)),
        "[a-z \"\\\\\n\u{1}é😀]{0,20}".prop_map(Json::from),
    ];
    leaf.prop_recursive(3, 24, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
            prop::collection::btree_map("[a-c !\"\\\\\n\u{1}é]{0,3}", inner, 0..5)
                .prop_map(Json::from),
        ]
    })
}

#[test]
fn canonical_text_is_what_python_writes() {
    for (written, canonical) in [
        ("1e2", "100.0"),
        ("-0", "0"),
        ("-0.0", "-0.0"),
        ("0.0001", "0.0001"),
        ("0.00001", "1e-05"),
        ("-0.000012345", "-1.2345e-05"),
        ("1e-7", "1e-07"),
        ("9999999999999998.0", "9999999999999998.0"),
        ("1e16", "1e+16"),
        ("1.5E300", "1.5e+300"),
        ("2.98023223876953125e-8", "2.9802322387695312e-08"),
        (
            "123456789012345678901234567890",
            "123456789012345678901234567890",
        ),
        (
            r#""\/\u007f\u2028\u001F\ud83d\ude00""#,
            "\"/\u{7f}\u{2028}\\u001f😀\"",
        ),
        (
            r#"{"😀": 1, "\uff5e": 2, "a": 3, "a": 4}"#,
            "{\"a\":4,\"\u{ff5e}\":2,\"😀\":1}",
        ),
    ] {
        assert_eq!(Json::parse(written).unwrap().to_canonical(), canonical);
    }
}

#[test]
fn omitted_key_is_removed_at_every_depth_but_not_as_a_value() {
    let value =
        Json::parse(r#"{"a": [{"span": 1}, {"z": "span", "span": {}}], "span": 2}"#).unwrap();
    assert_eq!(
        to_canonical_without("span", &value),
        r#"{"a":[{},{"z":"span"}]}"#
    );
}

#[test]
fn parse_error_has_a_kind_and_a_position() {
    for (text, fault, column) in [
        ("[1,]", JsonErrorKind::TrailingComma, 3),
        ("[01]", JsonErrorKind::InvalidNumber, 2),
        ("[1 // one\n]", JsonErrorKind::Comment, 4),
        ("+1", JsonErrorKind::InvalidNumber, 1),
        ("1.", JsonErrorKind::InvalidNumber, 1),
        ("1e999", JsonErrorKind::FloatOverflow, 1),
        ("NaN", JsonErrorKind::Expected("a value"), 1),
        (r#"["é", "\ud800"]"#, JsonErrorKind::InvalidString, 7),
        ("\"a", JsonErrorKind::UnclosedString, 1),
        ("1 2", JsonErrorKind::Expected("the end of the text"), 3),
    ] {
        let error = Json::parse(text).unwrap_err();
        assert_eq!((error.fault, error.column), (fault, column), "{text}");
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(
        Json::parse(&nested(MAX_DEPTH)).unwrap().to_canonical(),
        nested(MAX_DEPTH)
    );
    assert_eq!(
        Json::parse(&nested(100_000)).unwrap_err().fault,
        JsonErrorKind::TooDeep
    );
}

proptest! {
    #![proptest_config(crate::create_seeded_config(256))]

    #[test]
    fn value_round_trips_through_canonical_text_and_serde(value in any_json()) {
        prop_assert_eq!(&Json::parse(&value.to_canonical()).unwrap(), &value);
        let through_serde: Json = serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
        prop_assert_eq!(through_serde, value);
    }

    #[test]
    fn members_in_any_order_are_sorted(
        members in prop::collection::btree_map("[a-c !\"\\\\\n\u{1}é]{0,3}", any_json(), 0..6)
    ) {
        let backwards: indexmap::IndexMap<_, _> = members.iter().rev().collect();
        let plain = |(key, value): (&String, &Json)| {
            format!("{}:{value}", serde_json::to_string(key).unwrap())
        };
        let sorted: Vec<String> = members.iter().map(plain).collect();
        prop_assert_eq!(to_canonical(&[backwards]), format!("[{{{}}}]", sorted.join(",")));
    }

    #[test]
    fn parser_accepts_what_serde_json_accepts(text in r#"([\[\]{},:" \\.+-]|[0-9]|e|null|"a"){0,8}"#) {
        let other_value = serde_json::from_str::<serde_json::Value>(&text);
        prop_assert_eq!(Json::parse(&text).is_ok(), other_value.is_ok(), "{}", text);
    }
}
