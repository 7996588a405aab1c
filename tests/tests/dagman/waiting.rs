//! Job scripts that wait for something outside their job.

use crate::{facts, read};

fn waits(command: &str, script: &str) -> bool {
    let description = format!("{command}\nqueue\n");
    let files = [("w.dag", "JOB a a.sub\n"), ("a.sub", &description), ("job", script)];
    facts(&read(&files)).waiting_script.is_some()
}

#[test]
fn a_script_that_polls_or_listens_is_recognised_however_it_is_started() {
    for script in [
        "#!/bin/sh\nfor i in $(seq 25); do [ -e up.b ] && exit 0; sleep 1; done\nexit 1\n",
        "until [ -e ready ]\ndo\n  sleep 5\ndone\n",
        "import os, time\nwhile not os.path.exists('x'):\n    time.sleep(1)\n",
        "peer, _ = server.accept()\n",
        "mkfifo pipe; cat pipe\n",
    ] {
        for command in ["executable = job", "executable = /usr/bin/python3.11\narguments = -u job"]
        {
            assert!(waits(command, script), "{command}: {script}");
        }
    }
    let inline = "executable = /bin/sh\narguments = \"-c 'until test -e x; do sleep 1; done'\"";
    assert!(waits(inline, ""));
}

#[test]
fn a_script_that_only_works_or_pauses_is_not() {
    for script in
        ["sleep 30\n", "for f in *.dat; do fit $f; done\n", "# wait for a while\nsleep 1\n", ""]
    {
        assert!(!waits("executable = job", script), "{script}");
    }
}
