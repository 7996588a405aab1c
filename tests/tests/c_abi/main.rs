//! The C ABI, as a C programmer meets it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dagfit_tests::artefacts::{built, json, repository, stdout_of};

fn example() -> PathBuf {
    repository().join("tests/cases/dissertation-example/example.json")
}

/// Compiles a C file against the header and the library, and prepares to run it under Valgrind.
fn under_valgrind(source: &str, folder: &Path) -> Command {
    let (program, library) = (folder.join("program"), built("libdagfit.so"));
    stdout_of(
        Command::new("cc")
            .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Iinclude", source])
            .arg(library)
            .arg("-o")
            .arg(&program)
            .current_dir(repository()),
    );
    let mut command = Command::new("valgrind");
    command.args(["-q", "--leak-check=full", "--error-exitcode=99"]).arg(program);
    command
}

#[test]
fn the_header_matches_the_source() {
    let config = cbindgen::Config::from_file(repository().join("include/cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_src(repository().join("src/ffi/mod.rs"));
    let mut generated = Vec::new();
    builder.with_config(config).generate().unwrap().write(&mut generated);
    let header = repository().join("include/dagfit.h");
    if std::env::var_os("DAGFIT_WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read(header).unwrap() == generated, "include/dagfit.h is stale: run `make header`");
}

#[test]
fn the_library_exports_exactly_the_listed_symbols() {
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(built("libdagfit.so"));
    let listed = fs::read_to_string(repository().join("include/exported-symbols.txt")).unwrap();
    assert_eq!(stdout_of(nm.env("LC_ALL", "C")), listed);
}

#[test]
fn the_example_agrees_with_the_command_and_leaks_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let printed = stdout_of(under_valgrind("examples/c/plan.c", folder.path()).arg(example()));
    let plan = json(&[&"plan", &example()]);
    let text = |key: &str| plan[key].as_str().unwrap();
    let (slots, baseline) = (&plan["slots"], &plan["baseline_slots"]);
    assert_eq!(
        printed,
        format!("{}: {slots} of {baseline} slots\n{}\n", text("action"), text("reason"))
    );
}

#[test]
fn the_example_names_the_line_of_a_broken_policy() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("dagfit.toml");
    fs::write(&policy, "mode = \"enforce\"\nslowdwn = \"2%\"\n").unwrap();
    let mut command = under_valgrind("examples/c/plan.c", folder.path());
    let output = command.arg(example()).arg(&policy).output().unwrap();
    let cause = "unknown key `slowdwn`; the nearest valid key is `slowdown`";
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        format!("{}:2: {cause}\n", policy.display())
    );
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn misuse_gets_result_codes() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = under_valgrind("tests/tests/c_abi/misuse.c", folder.path());
    assert_eq!(stdout_of(command.arg(example())), "");
}
