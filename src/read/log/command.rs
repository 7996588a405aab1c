//! How a task that is only a command line is named.

pub fn program_of(command: &str) -> &str {
    super::base_name(command.split_whitespace().next().unwrap_or_default())
}

pub fn task_name(program: &str, number: u64) -> String {
    format!("{program}_{number}")
}
