//! Expressions, statements and patterns.

use super::{Program, assert_fails_with, assert_prints};

#[test]
fn operators_apply_in_precedence_order() {
    assert_prints(
        "print(1 + 2 * 3, (1 + 2) * 3, 10 - 3 - 2, -2 * -3, 7 % 3, -7 % 3, 7.5 % 2, 6 / 3)
         print(1 + 1 == 2 and 2 > 3 or not 1 > 2, false and missing, true or missing)
         print (1 + 2) * 2",
        &["7 9 5 6 1 2 1.5 2.0", "True False True", "6"],
    );
}

#[test]
fn integers_stay_exact_at_any_size() {
    assert_prints(
        "big = 9007199254740993
         print(big + 0, big * big, 9223372036854775807 + 1, -big * big % 10)
         print(big == 9007199254740992.0, big > 9007199254740992.0, 2 == 2.0)
         huge = int(\"1\" + \"0\" * 400)
         print(huge / (huge * 4), 1 / 3, 1e3, .5, 1e22)",
        &[
            "9007199254740993 81129638414606699710187514626049 9223372036854775808 1",
            "False True True",
            "0.25 0.3333333333333333 1000.0 0.5 1e+22",
        ],
    );
}

#[test]
fn large_integer_reaches_std_without_precision_loss() {
    assert_prints(
        r#"print(std.json.get({"n": [123456789012345678901234567890]}, "n.0"))"#,
        &["123456789012345678901234567890"],
    );
}

#[test]
fn values_print_in_python_syntax_and_interpolate_as_json() {
    assert_prints(
        r##"v = {"name": "Zoë's", items: [1, null, true]}; i = 2; nothing = null
           print(v, null, false)
           print("#{v} #{v.items[i]} [#{nothing}] #{} \#{v} #{1 + 1} #{v.name \u00e9\t.")
           print("""raw \n #{v}""")"##,
        &[
            r#"{'name': "Zoë's", 'items': [1, None, True]} None False"#,
            "{\"name\": \"Zoë's\", \"items\": [1, null, true]} true []  #{v} #{1 + 1} #{v.name é\t.",
            r"raw \n #{v}",
        ],
    );
}

#[test]
fn mutation_does_not_affect_a_copy() {
    assert_prints(
        r#"a = {"list": [1, 2]}; b = a
           b.list[-1] = 5; b.list.append(6); b["new"] = "x"
           s = "a"; t = s; s = s + "b" + s
           print(a, b, s, t)"#,
        &["{'list': [1, 2]} {'list': [1, 5, 6], 'new': 'x'} aba a"],
    );
}

#[test]
fn builtins_and_methods_return_python_compatible_results() {
    assert_prints(
        r#"print(len("héé"), int(" 42 "), float("2.5"), str(1) + "!", abs(-3), round(2.675, 2), round(2.5))
           print(range(3), range(5, 0, -2), sum([1, 2.5]), min(3, 1), max([1, 3]), sorted(["b", "a"]))
           words = " A,b ".strip().lower().split(",")
           print("-".join(words), words.contains("b"), "abc".replace("b", "").upper().endswith("C"))
           m = {"k": 1}
           print(m.get("x", 0), m.keys(), m.items(), std.hash.base64_encode("hi"))"#,
        &[
            "3 42 2.5 1! 3 2.67 2",
            "[0, 1, 2] [5, 3, 1] 3.5 1 3 ['a', 'b']",
            "a-b True True",
            "0 ['k'] [['k', 1]] aGk=",
        ],
    );
}

#[test]
fn loops_and_branches_share_the_flows_variables() {
    assert_prints(
        r#"for each item, index in ["a", "b", "c", "d"] {
               if (index == 1) { continue; } else if (item == "d") { break; } else { last = item }
               print(index, item)
           }
           for (x, y) in [[1, 2], [3, 4]] { print(x + y) }
           n = 0
           while (n < 3) { n = n + 1 }
           [n]
           print(last, n)"#,
        &["0 a", "2 c", "3", "7", "c 3"],
    );
}

#[test]
fn patterns_compare_nested_literals_and_guards_see_bindings() {
    let describe = r##"flow describe(v: any) { return match v {
        0 => "zero",
        -1 => "minus one",
        (1, "a") => "exact pair",
        [a, b] => "pair of #{a}" if a == b,
        [first ..rest] => { print("block"); "#{first} then #{rest}" },
        {kind: "dog", name ..others} => "#{name} #{others}",
        Option::Some(inner) => inner,
    } }"##;
    let body = r#"for v in [0, -1, [1, "a"], [2, 2], [1, "b"], {"kind": "dog", "name": "Rex", "age": 3},
                            {"kind": "cat", "name": "Tom"}, Option::Some(4)] { print(describe(v)) }
                  let {a, b: [c ..d]} = {"a": 1, "b": [2, 3]}
                  print(a, c, d)"#;
    Program::with_echo_model(body, describe).assert_prints(&[
        "zero",
        "minus one",
        "exact pair",
        "pair of 2",
        "block",
        "1 then [\"b\"]",
        "Rex {\"age\": 3}",
        "None",
        "4",
        "1 2 [3]",
    ]);
}

#[test]
fn coalescing_skips_absent_values_and_fallback_skips_errors() {
    assert_prints(
        r#"print(null ?? {} ?? Option::None ?? "d", "" ?? "d", 0 ?? "d")
           print(1 / 0 fallback missing fallback "third", "first" fallback 1 / 0)
           try { assert 1 + 1 == 3; } catch (e) { print(e) }"#,
        &["d  0", "third first", "`1 + 1 == 3` is false: 2 == 3"],
    );
}

#[test]
fn runtime_error_reports_its_location_and_cause() {
    let errors = [
        (
            "x = 1\nprint(\"n\" + x)",
            "main.nx:3:7: TypeError: `+` cannot combine str and int",
        ),
        (
            "x = 1 % 0",
            "main.nx:2:5: ZeroDivisionError: division by zero",
        ),
        ("total = 1; print(totl)", "did you mean `total`?"),
        ("x = {\"a\": 1}; x.b", "KeyError: field `b` does not exist"),
        (
            "x = [1]; x[1]",
            "IndexError: index 1 is out of range for length 1",
        ),
        (
            "let [a, b] = [1]",
            "ValueError: [1] does not match the pattern",
        ),
        (
            "for x in 5 { }",
            "main.nx:2:10: TypeError: a value of type int cannot be iterated",
        ),
        ("let [a] = range(1000)", "18, 19, 20, 21, 2… does not match"),
        ("x = 1e308 * 10", "OverflowError"),
        ("x = input(\"? \")", "EOFError"),
        ("std.fs.nothing()", "there is no std.fs.nothing"),
    ];
    for (body, message) in errors {
        assert_fails_with(body, message);
    }
}

#[test]
fn exit_sets_the_status_and_cannot_be_caught() {
    let program = Program::with_echo_model("try { exit(3) } catch (e) { print(e) }", "");
    assert_eq!(program.run_main().assert_exit_code(3).stdout, "");
}

#[test]
fn input_reads_lines_and_secrets_come_from_the_configuration() {
    let program = Program::with_echo_model(
        r#"print(input("name? "), secret("REGION"), secrets.work.TEAM, secret("ABSENT") == "")"#,
        "",
    );
    let project = &program.project;
    project.write_file(
        "secrets.nxs",
        "REGION = \"north\"\nconfig work {\n TEAM = \"blue\"\n}\n",
    );
    project.write_file("stdin.txt", "Ada\r\n");
    let stdin_file = std::fs::File::open(project.path("stdin.txt")).unwrap();
    let output = project
        .create_nexa_command(&["run", "main.nx"])
        .stdin(stdin_file)
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "name? Ada north blue True\n"
    );
}

#[test]
fn sorted_orders_lists_by_item_and_rejects_incomparable_values() {
    assert_prints(
        r#"print(sorted([[2, "b"], [1.5, "z"], [2, "a"], [2]]), sorted({"b": 1, "a": 2}.items()))"#,
        &["[[1.5, 'z'], [2], [2, 'a'], [2, 'b']] [['a', 2], ['b', 1]]"],
    );
    assert_fails_with(
        r#"sorted([[1], ["a"], [2]])"#,
        "int and str cannot be ordered",
    );
    assert_fails_with("max([1, -2], key=abs)", "`max` has no parameter `key`");
}

#[test]
fn print_with_sep_and_end_uses_them() {
    assert_prints(r#"print("a", "b", sep="-", end=""); print("c")"#, &["a-bc"]);
}

#[test]
fn replacing_a_field_in_a_loop_does_not_reach_the_depth_limit() {
    let body = r#"state = {"last": null}
        for i in range(500) { old = state; old.last = null; state.last = old } print(state)"#;
    assert_prints(body, &["{'last': {'last': None}}"]);
}

#[test]
fn program_without_flows_prints_a_warning() {
    Program::with_replies("agent A { }", [])
        .run_main()
        .assert_success()
        .assert_stderr_contains("no `flow main`");
}
