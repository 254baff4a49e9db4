//! The command line as it is typed. [`crate::invocation`] is what it resolves to.

pub mod mcp;

use std::{path::PathBuf, time::Duration};

use clap::{
    Args, FromArgMatches, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use protocol::Mode;

/// The commands are listed by hand, since clap cannot group them.
const HELP: &str = "\
{about}

Usage: agent [OPTIONS] [-p PROMPT]
       agent COMMAND [--help]

Sessions:
  sessions, show             List, search and print them
  attach, send               Join one live, or steer it
  approve, cancel            Answer its question, or end its run
  fork, rewind, rm           Copy, undo or delete one

Set-up:
  init, config, doctor       Start one, see what is in force, find what is wrong
  models, mcp                List models; add, list or remove MCP servers
  trust, check               Trust a project; ask whether a call would be allowed
  completions                Print a completion script for a shell

Other programs:
  daemon, proxy, acp         Control the daemon, reach its API, serve an editor

Options:
{options}{after-help}";

const EXAMPLES: &str = "\
Examples:
  agent                                     open the terminal UI
  agent --mode auto -p 'fix the tests'      run one job and print the answer
  git diff | agent -p 'review this'         add piped text to the prompt
  agent -p 'port it to Rust' --detach       leave a job running; `agent attach` joins it";

const SESSION: &str = "A session's id, or any unique start of it";

/// A coding agent for any model.
#[derive(Parser)]
#[command(name = "agent", version, after_help = EXAMPLES, disable_help_subcommand = true)]
#[command(help_template = HELP, args_override_self = true)]
pub struct Cli {
    #[command(flatten)]
    pub start: Start,
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    /// Most lines name no command, and setting those up takes longer than all the rest of parsing.
    pub fn read() -> Result<Self, clap::Error> {
        let plain = Flags::augment_args(Start::augment_args(clap::Command::new("agent")));
        match plain.disable_help_flag(true).try_get_matches() {
            Ok(matches) => Self::from_arg_matches(&matches),
            Err(_) => Self::try_parse(),
        }
    }
}

/// How a conversation starts.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Start {
    /// Run this prompt and print the answer; - reads stdin
    #[arg(short, long, allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Go on in this folder's last active session
    #[arg(short, long = "continue", conflicts_with = "resume")]
    pub continue_last: bool,
    /// Go on in this session
    #[arg(short, long, value_name = "ID")]
    pub resume: Option<String>,
    /// Print the session's id and leave the run going
    #[arg(long, requires = "prompt")]
    pub detach: bool,
    /// Wait for piped text, however slow
    #[arg(long, requires = "prompt")]
    pub stdin: bool,
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// The working directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// text, json or stream-json
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text",
        hide_possible_values = true
    )]
    pub output_format: Format,
    /// The model to use
    #[arg(long, global = true, value_name = "PROVIDER/MODEL", help_heading = "Run")]
    pub model: Option<String>,
    /// Reasoning effort, such as low or high
    #[arg(long, global = true, value_name = "LEVEL", help_heading = "Run")]
    pub effort: Option<String>,
    /// What may run unasked: plan, ask, edits, auto or yes
    #[arg(long, global = true, value_parser = mode(), hide_possible_values = true, help_heading = "Run")]
    pub mode: Option<Mode>,
    /// Allow every tool call (--mode yes)
    #[arg(long, global = true, conflicts_with = "mode", help_heading = "Run")]
    pub yes: bool,
    /// The most model calls in a run [default with -p: 50]
    #[arg(long, global = true, value_name = "N", help_heading = "Run")]
    pub max_turns: Option<u64>,
    /// Stop a run once it has cost this much
    #[arg(long, global = true, value_name = "USD", value_parser = dollars, help_heading = "Run")]
    pub max_cost: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    StreamJson,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Session(SessionCommand),
    #[command(flatten)]
    Permission(PermissionCommand),
    /// Write a first .agent/ for this project
    Init,
    /// Show the settings, skills, commands, agents and hooks in force
    Config,
    /// List the models that can be used
    Models {
        /// Ask no provider's server for its list
        #[arg(long)]
        offline: bool,
    },
    /// Check the daemon, settings, trust, model, key and sandbox
    Doctor,
    /// Start, stop or look at the daemon
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Add, list or remove MCP servers
    #[command(subcommand)]
    Mcp(mcp::McpCommand),
    /// Serve an editor, over the Agent Client Protocol on stdin and stdout
    Acp,
    /// Join stdin and stdout to the daemon's socket
    Proxy,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(hide = true)]
    Man,
}

#[derive(Subcommand)]
pub enum SessionCommand {
    /// List this folder's sessions
    Sessions {
        /// Those of every folder
        #[arg(long)]
        all: bool,
        /// Only those that hold these words
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        search: Option<String>,
    },
    /// Join a session live
    Attach {
        /// Default: this folder's last active session
        id: Option<String>,
    },
    /// Steer a running session, or start a run in an idle one
    Send {
        #[arg(help = SESSION)]
        id: String,
        /// What to tell the model
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Cancel a session's run
    Cancel {
        #[arg(help = SESSION)]
        id: String,
    },
    /// Answer the question that a session waits on
    Approve {
        #[arg(help = SESSION)]
        id: String,
        /// Refuse the call
        #[arg(long)]
        deny: bool,
        /// Allow calls like it from now on
        #[arg(long, conflicts_with = "deny")]
        always: bool,
    },
    /// Print a session's transcript
    Show {
        #[arg(help = SESSION)]
        id: String,
    },
    /// Copy a session
    Fork {
        #[arg(help = SESSION)]
        id: String,
    },
    /// Copy a session without its last prompts, and undo their edits
    Rewind {
        #[arg(help = SESSION)]
        id: String,
        /// How many prompts to drop
        #[arg(long, value_name = "N", default_value = "1")]
        prompts: std::num::NonZeroUsize,
    },
    /// Delete sessions
    Rm {
        #[arg(help = SESSION, required_unless_present = "older_than")]
        id: Option<String>,
        /// Every session that has been idle this long, such as 30d
        #[arg(long, value_name = "AGE", conflicts_with = "id", value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
    },
}

#[derive(Subcommand)]
pub enum PermissionCommand {
    /// Say whether a call would be allowed, and by which rule
    Check {
        /// Such as bash, read or edit
        tool: String,
        /// The command, path or name
        #[arg(value_name = "ARG", required_if_eq_any([("tool", "bash"), ("tool", "Bash")]))]
        argument: Option<String>,
    },
    /// Accept this project's settings
    Trust {
        /// Only list what waits for trust
        #[arg(long)]
        show: bool,
        /// Withdraw trust
        #[arg(long, conflicts_with = "show")]
        revoke: bool,
    },
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Start the daemon if none runs
    Start,
    /// Stop the daemon, interrupting its runs
    Stop,
    /// Say whether a daemon runs
    Status,
    /// Print the daemon's log
    Logs,
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(["plan", "ask", "edits", "auto", "yes"]).try_map(|name| name.parse())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("give an amount in dollars, such as 2.50")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_help_lists_every_command() {
        let cli = Cli::command();
        let listed: Vec<_> = HELP
            .lines()
            .flat_map(|line| line.trim().split("  ").next())
            .flat_map(|names| names.split(", "))
            .collect();
        for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(listed.contains(&command.get_name()), "{command}");
        }
        cli.debug_assert();
    }
}
