//! What can befall a host's processes. Each case runs under `aoclsim run`, and again with only `aoclsim env`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use aoclsim_tests::{Outcome, Scratch, built, repository, run};

use super::host;

/// How long a process may outlive its host before it is a stray.
const LINGERING: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
enum Ending {
    Status(i32),
    /// The host succeeds, and `aoclsim run` reports that a kernel did not.
    Fault,
    Signal,
}

/// Runs a host both ways, checks how it ends and that it leaves no process behind, and returns its outcomes.
fn meet(program: impl AsRef<OsStr>, arguments: &[&str], ending: Ending) -> [Outcome; 2] {
    [true, false].map(|supervised| {
        let scratch = Scratch::new();
        let script = if supervised { r#"exec "$0" run -- "$@""# } else { r#"eval "$("$0" env)" && exec "$@""# };
        let family = scratch.path("family");
        let mut command = scratch.command("sh");
        command.args(["-c", &format!("exec 2>stderr; {script}")]).arg(built("aoclsim")).arg(&program).args(arguments);
        let mut outcome = run(command.env("FAMILY", &family).process_group(0));
        let ended = Instant::now();
        while let Some(stray) = process_with(family.as_os_str()) {
            assert!(ended.elapsed() < LINGERING, "{stray} is still running; {outcome:#?}");
            std::thread::sleep(Duration::from_millis(10));
        }
        // Read only now, as the board may have its last word after the host has gone.
        outcome.stderr = fs::read_to_string(scratch.path("stderr")).unwrap();
        let code = match ending {
            Ending::Status(code) => Some(code),
            Ending::Fault => Some(i32::from(supervised)),
            Ending::Signal => None,
        };
        assert_eq!(outcome.code, code, "supervised: {supervised}, {outcome:#?}");
        outcome
    })
}

/// The name of a process that has this value in its environment.
fn process_with(value: &OsStr) -> Option<String> {
    fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
        let environment = fs::read(process.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|variable| variable.ends_with(value.as_bytes()))?;
        fs::read_to_string(process.path().join("comm")).ok()
    })
}

fn check(outcomes: [Outcome; 2], stdout: &str, message: &str) {
    for outcome in outcomes {
        assert_eq!(outcome.stdout, stdout);
        assert!(!message.is_empty() || outcome.stderr.is_empty(), "{}", outcome.stderr);
        outcome.says(message);
    }
}

/// Each gives a host and its arguments, how it ends, its output, and a part of the message, or "" for none.
macro_rules! faults {
    ($($test:ident: $host:literal $($argument:literal)+ => $ending:expr, $stdout:literal, $message:literal;)+) => {$(
        #[test]
        fn $test() {
            use Ending::*;
            check(meet(host($host), &[$($argument),+], $ending), $stdout, $message);
        }
    )+};
}

faults! {
    an_idle_board_that_is_killed_comes_back_with_its_buffers:
        "signals" "board_killed_while_idle" => Fault, "alive\n", "The board restarts";
    a_build_survives_a_killed_board: "signals" "board_killed_before_a_build" => Fault, "alive\n", "The board restarts";
    a_killed_board_frees_blocked_threads_and_fires_callbacks:
        "signals" "board_killed_while_running" => Fault, "alive\n", "launches of `spin` have failed";
    a_host_that_asks_no_event_hears_of_a_loss_by_its_callback:
        "signals" "board_killed_unnoticed" => Fault, "alive\n", "The board restarts";
    a_killed_compiler_fails_one_build:
        "signals" "compiler_killed" "aoclsim-compile" => Status(0), "alive\n", "the kernel compiler was killed";
    a_killed_clang_fails_one_build: "signals" "compiler_killed" "clang" => Status(0), "alive\n", "did not build";

    ctrl_c_stops_a_kernel_and_its_host: "signals" "ctrl_c_while_running" => Signal, "", "`spin` was stopped";
    a_host_that_handles_ctrl_c_goes_on: "signals" "ctrl_c_survived" => Status(0), "alive\n", "`spin` was stopped";
    a_handler_that_cleans_up_does_not_hang:
        "signals" "ctrl_c_cleans_up" => Status(42), "", "a signal handler interrupted an OpenCL call";

    a_forked_child_must_make_its_own_context:
        "forks" "child_uses_opencl" => Status(0), "", "a forked child cannot use the OpenCL objects of its parent";
    a_forked_child_exits_quietly: "forks" "child_exits" => Status(0), "", "";
    a_forked_child_does_not_keep_the_board_alive: "forks" "child_lingers" => Status(0), "", "";
    a_threaded_host_can_fork: "forks" "from_threads" => Status(0), "", "";
    a_host_can_fork_while_its_threads_wait: "forks" "while_threads_wait" => Status(0), "", "";
    a_host_can_run_shell_commands: "forks" "shell_commands" => Status(0), "piped\n", "";

    a_launch_that_never_started_is_reported_at_exit:
        "exits" "with_a_launch_behind_a_write" => Status(0), "", "the host exited with 1 launch still queued";
    a_running_launch_is_reported_at_exit: "exits" "with_launches_started" => Status(0), "", "1 launch unfinished";
    an_event_callback_can_exit: "exits" "from_a_callback" "event" => Status(7), "cleaned up\n", "";
    a_destructor_callback_can_exit: "exits" "from_a_callback" "destructor" => Status(7), "cleaned up\n", "";
    other_threads_hear_nothing_of_an_exit: "exits" "from_another_thread" => Status(7), "", "`spin` was stopped";
    a_thread_is_cancelled_only_outside_the_driver:
        "exits" "of_a_cancelled_thread" => Status(0), "1 x 1.0,2.0\n", "";
    a_static_destructor_can_use_the_board: "exits" "with_a_static_destructor" => Status(0), "cleaned up\n", "";
    an_endless_kernel_does_not_keep_the_host_from_leaving:
        "exits" "after_releasing_an_endless_kernel" => Status(0), "", "exited, so kernel `spin` was stopped";
}

/// Whether the host lives to say that its build was interrupted is a race.
#[test]
fn ctrl_c_stops_a_build_and_its_host() {
    meet(host("signals"), &["ctrl_c_while_building"], Ending::Signal);
}

#[test]
fn a_plug_in_can_be_closed_with_its_loader_or_left_until_the_exit() {
    let scratch = Scratch::new();
    let library = scratch.build_c("tests/suite/opencl/exits.c", &["-shared", "-fPIC", "-lOpenCL"]);
    let plugin = scratch.build_c("tests/suite/opencl/plugin.c", &[]);
    let with = |case, how| meet(&plugin, &[library.to_str().unwrap(), case, how], Ending::Status(0));
    check(with("with_a_static_destructor", "keep"), "cleaned up\n", "");
    check(with("with_a_static_destructor", "close"), "cleaned up\ncleaned up\n", "");
    check(with("with_a_launch_behind_a_write", "close"), "", "the host exited with");
}

#[test]
fn python_can_fork_and_spawn_its_workers() {
    let script = repository("tests/suite/opencl/pool.py");
    check(meet("python3", &[script.to_str().unwrap()], Ending::Status(0)), &"[0, 1, 2] 7\n".repeat(3), "");
}
