//! The requirements file parser.

use nexa_core::error::Coded;
use nexa_sandbox::{Requirements, SandboxError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn formatting_does_not_change_the_digest() {
    let plain = Requirements::parse("py-yaml==6.0\nsix==1.17.0\n").unwrap();
    let reformatted = "\u{feff}# Tools, für uns\r\nSix == 1.17.0  # why\r\n\r\nPy_YAML[extra]==6.0";
    assert_eq!(Requirements::parse(reformatted).unwrap(), plain);
    assert_eq!(plain.pins(), ["py-yaml==6.0", "six==1.17.0"]);
    let newer = Requirements::parse("py-yaml==6.1\nsix==1.17.0\n").unwrap();
    assert_ne!(newer.digest(), plain.digest());
}

#[test]
fn compiled_file_retains_hashes_and_markers() {
    let parse_with_hash = |hash| {
        let marker = "python_version < '3.11'";
        let text =
            format!("tomli==2.0 ; {marker} \\\n    --hash=sha256:{hash}\n    # via pytest\n");
        Requirements::parse(&text).unwrap()
    };
    assert_eq!(
        parse_with_hash("aa").pins(),
        ["tomli==2.0 ; python_version < '3.11'"]
    );
    assert_ne!(
        parse_with_hash("aa").digest(),
        parse_with_hash("bb").digest()
    );
}

#[test]
fn unpinned_requirement_is_rejected_with_its_line_number() {
    for invalid_line in [
        "requests",
        "requests>=2",
        "requests==2.*",
        "six==2",
        "-e .",
        "--index-url https://example.org",
        "./local==1",
        "local==1.tar.gz",
        "tool @ https://example.org/tool==1",
        "tool==1 --no-binary tool",
        "tool==1 ; os_name == 'posix' --no-binary tool",
        "tool==${SECRET}",
        "tool==1 ; colour == 'blue'",
        "tool===1",
        "tool==1,==2",
        "tool==1+local.whl",
        "tool-==1",
        "tool[extra_]==1",
        "tool==1 ; 'posix' ~= os_name",
        "tool==1 ; python_version >= 'three'",
        "tool==1 --hash=sha256:aa --no-binary tool",
        &format!("tool==1 ; {}", "(".repeat(5_000)),
        &format!("tool==1 ; {}", ["'a' in os_name"; 25].join(" or ")),
        &format!("tool==1 ; {}", "(".repeat(100_000)),
    ] {
        let error = Requirements::parse(&format!("six==1\n\n{invalid_line}")).unwrap_err();
        let has_line_number = matches!(error, SandboxError::RequirementsInvalid { line: 3, .. });
        assert!(has_line_number, "{invalid_line}: {error}");
    }
}

/// Lockfiles and prepared packages of release 3.1.0 record this digest.
#[test]
fn digest_matches_the_previous_release() {
    let text = "Py_YAML[extra] == 06.0RC1\n\
                tomli==2.0 ;python_version<\"3.11\"  and os_name == 'posix' \\\n\
                --hash=sha256:bb --hash=sha256:aa\n";
    assert_eq!(
        Requirements::parse(text).unwrap().digest(),
        "fa76be0e35f8e6e2cfa62a5cc059955541c529914d247302eff8eda35a7b69de"
    );
}

#[test]
fn every_supported_encoding_gives_the_same_requirements() {
    let expected = Requirements::parse("six==1.17.0").unwrap();
    let text = "\u{feff}# für uns\r\nsix==1.17.0\r\n";
    for bytes in [
        text.as_bytes().to_vec(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        b"# f\xfcr uns\nsix==1.17.0".to_vec(),
    ] {
        assert_eq!(Requirements::from_bytes(&bytes).unwrap(), expected);
    }
    assert!(Requirements::from_bytes(b"s\xfcx==1.17.0").is_err());
}

#[test]
fn parenthesized_version_and_separate_hash_argument_are_accepted() {
    assert_eq!(
        Requirements::parse("six (==1.17.0) --hash sha256:aa").unwrap(),
        Requirements::parse("six==1.17.0 --hash=sha256:aa").unwrap()
    );
}

#[test]
fn unsupported_line_gets_a_specific_hint_and_no_credentials_are_quoted() {
    for (line, expected_hint) in [
        (
            "--extra-index-url https://user:secret@example.org",
            "PIP_EXTRA_INDEX_URL",
        ),
        (
            "--index-url=https://user:secret@example.org",
            "PIP_INDEX_URL",
        ),
        ("-ihttps://user:secret@example.org", "PIP_INDEX_URL"),
        ("--find-links wheels", "PIP_FIND_LINKS"),
        ("-e .", "--no-emit-project"),
        (".", "--no-emit-project"),
        ("-e ./packages/member", "--no-emit-local"),
        ("tool @ file:///build/tool", "--no-emit-local"),
        ("-r base.txt", "merge the files"),
        ("-e git+https://secret@example.org/tool", "pip wheel"),
        ("tool @ https://secret@example.org/tool.whl", "pip wheel"),
        ("--pre", "remove the line"),
    ] {
        let error = Requirements::parse(line).unwrap_err();
        assert!(
            error.hint().unwrap().contains(expected_hint),
            "{line}: {error}"
        );
        assert!(!error.to_string().contains("secret"), "{error}");
    }
}

/// A quadratic duplicate check would take minutes on this input.
#[test]
fn duplicate_is_found_among_200000_pins() {
    let pins: String = (0..200_000)
        .map(|index| format!("package{index}==1\n"))
        .collect();
    let error = Requirements::parse(&(pins + "Package0==2")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 200001 of the requirements: `package0` is pinned twice"
    );
}

const MARKER_PATTERN: &str = "(python_version|python_full_version|os_name|extra|'3\\.9'|'nt') \
    (==|!=|<|<=|>|>=|~=|===|in|not in) \
    (python_version|os_name|extra|'3(\\.[09]){0,3}(\\.\\*|a1|\\+x)?'|'nt'|'')";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn accepted_marker_round_trips_without_a_panic(marker in MARKER_PATTERN) {
        if let Ok(requirements) = Requirements::parse(&format!("six==1 ; {marker}")) {
            prop_assert_eq!(&Requirements::parse(&requirements.pins().concat()).unwrap(), &requirements);
        }
    }

    #[test]
    fn accepted_pins_contain_no_paths_or_options(text in r"([a-cé/@ -]{1,3}==[0-9.*$]{1,3}[;#\\ ]?\r?\n){1,2}") {
        for pin in Requirements::parse(&text).iter().flat_map(Requirements::pins) {
            let reparsed = Requirements::parse(pin).unwrap();
            prop_assert_eq!(reparsed.pins(), std::slice::from_ref(pin));
            prop_assert!(!pin.contains(['/', '@', ' ', '$', '*']) && !pin.starts_with('-'));
        }
    }
}
