//! Working with other tools: links, the jobserver, ccache, distcc, terminals and shells.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use goblin::elf::Elf;
use rcc_testsuite::{Platform, rcc};

use crate::{GREETING, Project, foreign};

#[test]
fn links_act_as_their_names_say_and_replace_nothing_else() {
    let project = Project::with_example();
    let script = "rcc install-links links; links/llc hello.ll; links/as hello.s -o hello.o; cc hello.o; ./a.out
        echo nop | links/$ARCH-linux-gnu-as -o nop.o";
    assert_eq!(project.shell(script).run(), GREETING);
    assert_eq!(
        Elf::parse(&project.read("nop.o")).unwrap().header.e_machine,
        foreign().elf_machine
    );
    assert!(
        project
            .refusal("mkdir used; ln -s /bin/true used/llc; rcc install-links used")
            .contains("used/llc")
    );
    assert_eq!(
        project.shell("ls used; readlink used/llc").run(),
        "llc\n/bin/true\n"
    );
}

/// A folder with `count` modules, each a copy of the example.
fn many_modules(count: usize) -> Project {
    let project = Project::with_example();
    for number in 0..count {
        drop(
            project
                .scratch
                .write(&format!("{number}.in"), project.read("hello.ll")),
        )
    }
    project
}

#[test]
fn threads_come_from_the_jobserver() {
    let project = many_modules(8);
    let command = "strace -f -qq -e trace=clone,clone3 -o calls rcc $(LIMIT) *.in";
    project
        .scratch
        .write("Makefile", format!("shared:\n\t+{command}\n"));
    let helpers = || {
        String::from_utf8(project.read("calls"))
            .unwrap()
            .matches("CLONE_THREAD")
            .count()
    };
    for (jobs, threads) in [(2, 1), (3, 2), (16, 3)] {
        // make complains if a token is not returned.
        project
            .shell(&format!("make -s -j{jobs} LIMIT=-j4"))
            .run_silently();
        assert_eq!(helpers(), threads, "-j{jobs}");
    }
    project
        .shell(&command.replace("$(LIMIT)", ""))
        .variable("MAKEFLAGS", "-j8 --jobserver-auth=98,99")
        .run_silently();
    assert_eq!(helpers(), 0, "without tokens there is one thread");
}

#[test]
fn progress_shows_only_on_a_terminal() {
    let project = many_modules(40);
    project.shell("rcc *.in -o all.a").run_silently();
    let shown = project
        .shell("TERM=xterm script -qec 'rcc *.in -o all.a' /dev/null")
        .run();
    assert!(
        shown.contains("compiled 40 of 40 modules") && shown.ends_with("\r\x1b[K"),
        "{shown:?}"
    );
}

#[test]
fn ccache_stores_the_ir() {
    let project = Project::copy_of("make");
    let build = "make -s CC='rcc cc ccache clang' check";
    let script =
        format!("touch -d '1 hour ago' *.[ch]; {build}; rm *.o *.d; {build}; ccache --print-stats");
    let with_cache = |script: &str| {
        project
            .shell(script)
            .variable("CCACHE_DIR", project.path("ccache"))
    };
    let said = with_cache(&script).run();
    assert!(
        said.starts_with("168 primes\n168 primes\n") && said.contains("direct_cache_hit\t2\n"),
        "{said}"
    );
    project.assert_made_by_rcc("main.o", Platform::host());
    assert!(
        project
            .read("main.d")
            .starts_with(b"main.o: main.c primes.h")
    );
    // ccache must see the headers too, even where it hides behind the compiler's name.
    let hidden = "mkdir hidden; ln -s $(command -v ccache) hidden/clang; export PATH=$PWD/hidden:$PATH CC='rcc cc clang'";
    for (limit, primes) in [(100, "25 primes\n"), (10, "4 primes\n")] {
        let edit = format!(
            "sed -i 's/10*/{limit}/' primes.h; touch -d '1 hour ago' primes.h; rm -rf *.o hidden"
        );
        assert_eq!(with_cache(&format!("{edit}; {build}")).run(), primes);
        assert_eq!(
            with_cache(&format!("{edit}; {hidden}; make -s check")).run(),
            primes
        );
    }

    with_cache(
        "seq -f -DA_RATHER_LONG_NAME_FOR_A_MACRO_%g=1 4000 >long; rcc cc ccache clang @long -c main.c -o long.o",
    )
    .run();
    project.assert_made_by_rcc("long.o", Platform::host());
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        // On this signal, unlike on the one that `kill` sends, it ends its children too.
        let _ = Command::new("sh")
            .args(["-c", &format!("kill {}", self.0.id())])
            .status();
        let _ = self.0.wait();
    }
}

#[test]
fn distcc_compiles_on_either_side_of_rcc() {
    let project = Project::copy_of("make");
    // distccd gives up root's rights, and must still be able to run rcc.
    project.shell("mkdir server distcc; cp .programs/rcc server/rcc-clang; ln -s /usr/bin/clang-22 server/clang; chmod -R a+rX .").run();
    let allowed = ["server/rcc-clang", "server/clang"]
        .map(|name| format!("{}\n", project.path(name).display()))
        .concat();
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .unwrap()
        .local_addr()
        .unwrap();
    let mut daemon = Command::new("distccd");
    daemon.args([
        "--daemon",
        "--no-detach",
        "--log-stderr",
        "--jobs=1",
        "--lifetime=300",
        "--listen=127.0.0.1",
    ]);
    daemon
        .args(["--allow=127.0.0.1", &format!("--port={}", address.port())])
        .stderr(Stdio::null());
    daemon
        .env("RCC_FALLBACK", "0")
        .env("DISTCC_CMDLIST", project.scratch.write("allowed", allowed));
    let _server = Server(
        daemon
            .env(
                "DISTCCD_PATH",
                format!("{}:/usr/bin", project.path("server").display()),
            )
            .spawn()
            .unwrap(),
    );
    let answers = || {
        TcpStream::connect(address)
            .inspect_err(|_| std::thread::sleep(Duration::from_millis(50)))
            .is_ok()
    };
    assert!((0..600).any(|_| answers()), "distccd must start");

    for compiler in ["distcc rcc-clang", "rcc cc distcc clang"] {
        let make = project.shell(&format!(
            "make -sB CC='{compiler}' main.o primes.o; cc main.o primes.o -lm; ./a.out"
        ));
        let make = make
            .variable("DISTCC_HOSTS", address.to_string())
            .variable("DISTCC_DIR", project.path("distcc"));
        assert_eq!(make.variable("DISTCC_FALLBACK", "0").run(), "168 primes\n");
        project.assert_made_by_rcc("main.o", Platform::host());
        assert!(
            fs::read_to_string(project.path("main.d"))
                .unwrap()
                .starts_with("main.o: main.c primes.h")
        );
    }
}

#[test]
fn help_completions_and_the_manual_cover_options_and_commands() {
    for request in [
        "--help",
        "man",
        "completions bash",
        "completions zsh",
        "completions fish",
    ] {
        let text = rcc().args(request.split(' ')).run().replace("\\-", "-");
        assert!(
            ["relocation-model", "install-links", "cargo"]
                .iter()
                .all(|word| text.contains(word)),
            "{request}"
        );
    }
    for tool in ["as", "cc", "cargo", "report", "run", "install-links"] {
        assert!(
            rcc()
                .args([tool, "--help"])
                .run()
                .contains(&format!("Usage: rcc {tool}")),
            "{tool}"
        );
    }
    Project::empty()
        .shell("rcc completions bash | bash -n")
        .run_silently();
}
