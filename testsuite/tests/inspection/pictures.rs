//! Graphviz files, and the page of `rcc explain` in a real browser.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rcc_testsuite::{Platform, Scratch, Tool, files_in, rcc, suite_path};

use crate::{example, rcc_in};

/// As it stands between the quotes of LLVM IR, and as it reads.
const HOSTILE: (&str, &str) = (
    r"../\22]; x -> y; </title></code><script>document.title='run'</script><img src=a>\5CN&amp;",
    r#"../"]; x -> y; </title></code><script>document.title='run'</script><img src=a>\N&amp;"#,
);

fn with_hostile_name() -> Scratch {
    let scratch = Scratch::default();
    let name = HOSTILE.0;
    scratch.write(
        "in.ll",
        format!("define void @\"{name}\"() {{\n  call void @\"{name}\"()\n  ret void\n}}\n"),
    );
    scratch
}

#[test]
fn graphviz_reads_the_graphs() {
    let scratch = example();
    rcc_in(&scratch, "hello.ll -stop-after=isel").run_silently();
    rcc_in(
        &scratch,
        "hello.mir -run-pass=dot-machine-cfg -mcfg-dot-filename-prefix=early -o /dev/null",
    )
    .run();
    rcc_in(&scratch, "hello.ll -dot-cfg -filter-print-funcs=fibonacci").run();
    let plain = |name| {
        Tool::new("dot")
            .arg("-Tplain")
            .arg(scratch.path(name))
            .run()
    };
    let early = plain("early.fibonacci.dot");
    let late = plain(".fibonacci.dot");
    assert!(
        early.contains("edge bb0 bb") && early.contains("COPY") && !late.contains("COPY"),
        "{early}{late}"
    );
    assert!(scratch.path("early.main.dot").exists() && !scratch.path(".main.dot").exists());
}

#[test]
fn names_stay_text_in_graphs() {
    let scratch = with_hostile_name();
    rcc_in(&scratch, "in.ll -dot-cfg -filetype=null").run();
    let graph = files_in(scratch.folder())
        .into_iter()
        .find(|path| path.extension().is_some_and(|it| it == "dot"));
    let picture = Tool::new("dot").arg("-Tsvg").arg(graph.unwrap()).run();
    assert_eq!(picture.matches("class=\"node\"").count(), 1);
    assert!(
        picture.contains("&lt;img src=a&gt;\\N&amp;amp;"),
        "{picture}"
    );
}

/// The value of a JavaScript expression in the page.
fn ask_browser(scratch: &Scratch, expression: &str) -> String {
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    let probe = format!(
        "<script>const all = (selector) => [...document.querySelectorAll(selector)];
         const click = (element) => element.dispatchEvent(new MouseEvent('click', {{ bubbles: true }}));
         document.body.textContent = `ANSWER ${{{expression}}} END`;</script></body>"
    );
    let probed = scratch.write("probed.html", page.replace("</body>", &probe));
    // Chromium does not start as root with its sandbox.
    let as_root = (fs::metadata(&probed).unwrap().uid() == 0).then_some("--no-sandbox");
    let browser = Tool::limited("chromium")
        .args(["--headless", "--disable-gpu", "--dump-dom"])
        .args(as_root);
    let offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ];
    let document = browser
        .args(offline)
        .arg(format!(
            "--user-data-dir={}",
            scratch.path("profile").display()
        ))
        .arg(probed)
        .run();
    document
        .split_once("ANSWER ")
        .and_then(|(_, rest)| rest.split_once(" END"))
        .expect(&document)
        .0
        .to_owned()
}

#[test]
fn a_click_follows_a_value_or_a_line_through_the_passes() {
    let scratch = Scratch::default();
    Platform::host()
        .front_end()
        .args(["-O2", "-g"])
        .arg(suite_path("machine-ir/sample.cpp"))
        .output(&scratch.path("in.ll"))
        .run();
    rcc_in(&scratch, "explain in.ll --function total -o page.html").run_silently();
    let checks = "(() => {
        const column = (name) => all('.pass').find((pass) => pass.textContent.startsWith(name + ' '));
        const lit = (...names) => names.every((name) => column(name).querySelector('.lines > :not(del) .chosen'));
        const argument = column('isel').querySelector('[data-key^=value]');
        click(argument);
        const value = lit('legalize', 'isel', 'machine-sink') && all('#chart .row.chosen').length == 1;
        click([...column('greedy').querySelectorAll('ins [data-key^=value]')].find((it) => it.textContent[0] == '$'));
        const register = lit('isel', 'greedy');
        click([...column('prologepilog').querySelectorAll('[data-key^=line]')].at(-1));
        const line = lit('input', 'isel', 'prologepilog') && !argument.classList.contains('chosen');
        const drawn = ['ins', 'del', '#graphs .edge.back', '#chart rect[fill]'].every((it) => all(it).length > 0);
        return [value, register, line, drawn, performance.getEntriesByType('resource').length];
    })()";
    assert_eq!(ask_browser(&scratch, checks), "true,true,true,true,0");
}

#[test]
fn names_stay_text_in_the_page() {
    let scratch = with_hostile_name();
    rcc()
        .directory(scratch.folder())
        .args([
            "explain",
            "in.ll",
            "-o",
            "page.html",
            "--function",
            HOSTILE.1,
        ])
        .run_silently();
    let checks = "[all('img').length, all('script').length, all('h1 code')[0].textContent.length]";
    assert_eq!(
        ask_browser(&scratch, checks),
        format!("0,2,{}", HOSTILE.1.len())
    );
}
