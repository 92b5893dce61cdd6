//! Odd names, of files and in them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rcc_testsuite::{Scratch, rcc, suite_path};

use crate::object_of;

#[test]
fn the_path_of_a_file_changes_nothing() {
    let scratch = Scratch::default();
    let example = suite_path("examples/hello.ll");
    let longest = "n".repeat(252);
    for stem in [
        &b"a b"[..],
        "größe 名".as_bytes(),
        b"latin\xe9",
        b"-O0",
        b"@a",
        b"'\"$\\\n",
        longest.as_bytes(),
    ] {
        let [input, output] = [&b".ll"[..], b".o"]
            .map(|end| OsStr::from_bytes(&[b"./", stem, end].concat()).to_owned());
        fs::copy(&example, scratch.folder().join(&input)).unwrap();
        rcc()
            .directory(scratch.folder())
            .arg("-filetype=obj")
            .arg(&input)
            .run_silently();
        assert!(
            fs::read(scratch.folder().join(output)).unwrap() == object_of(&example),
            "{input:?}"
        );
    }
}

#[test]
fn the_spelling_of_a_name_changes_nothing() {
    let scratch = Scratch::default();
    let object = |[global, plain, local, block, ty]: [&str; 5]| {
        let module = format!(
            "%{ty} = type {{ i32, i32 }}\n@{global} = global %{ty} {{ i32 1, i32 2 }}\n\
             define i32 @{plain}() {{\n  br label %{block}\n{block}:\n  %{local} = load i32, ptr @{global}\n  \
             ret i32 %{local}\n}}\n"
        );
        object_of(&scratch.write("names.ll", module))
    };
    let expected = object([r#""gr\C3\B6\C3\9Fe""#, "f", "v", "b", "t"]);
    assert!(
        object([
            r#""größe""#,
            r#""f""#,
            r#""名 ;}""#,
            r#""a: {\22""#,
            r#""é = type""#
        ]) == expected
    );
    assert!(object([r#""\67röße""#, r#""\66""#, "$-._", "1", "0"]) == expected);
}

#[test]
fn assembly_and_machine_ir_may_be_saved_in_any_way() {
    let scratch = Scratch::default();
    for (name, option) in [
        ("saved.s", "-filetype=asm"),
        ("saved.mir", "-stop-after=isel"),
    ] {
        let text = rcc()
            .args([option, "-o", "-"])
            .arg(suite_path("examples/hello.ll"))
            .run();
        let expected = object_of(&scratch.write(name, &text));
        let variants = [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.replace("\n  ", "\n\t"),
            text.trim_end().into(),
        ];
        for (index, variant) in variants.into_iter().enumerate() {
            assert!(
                object_of(&scratch.write(name, variant)) == expected,
                "{name}, variant {index}"
            );
        }
    }
}
