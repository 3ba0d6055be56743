//! Any test report is an error, or has at most one test for each start tag.

#![cfg_attr(not(test), no_main)]

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    let wrapped = format!(r#"<testsuite><testcase name="t" classname="{text}"#);
    for xml in [text, &wrapped] {
        let test_count = nexa_engine::count_junit_tests(xml).unwrap_or(0);
        assert!(test_count <= xml.matches("testcase").count());
    }
}
