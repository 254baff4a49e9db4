//! The command line of `agent mcp`.

use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use protocol::api::SettingsScope;

const EXAMPLES: &str = "\
Examples:
  agent mcp add files -- npx -y @modelcontextprotocol/server-filesystem .
  agent mcp add wiki https://wiki.example/mcp -H 'Authorization: Bearer ${WIKI_TOKEN}'";

#[derive(Subcommand)]
pub enum McpCommand {
    /// Declare a server
    #[command(after_help = EXAMPLES)]
    Add(Add),
    /// Start this folder's servers, and show their health
    List,
    /// Remove a server's declaration
    Remove {
        /// As `agent mcp list` shows it
        name: String,
        /// Whose settings to change [default: the highest that name it]
        #[arg(short, long, value_parser = scope())]
        scope: Option<SettingsScope>,
    },
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Add {
    /// Its tools will be called mcp__NAME__TOOL
    pub name: String,
    /// A URL, or a command and its arguments; put `--` before a command that has flags
    #[arg(required = true, value_name = "URL|COMMAND")]
    pub target: Vec<String>,
    /// Whose settings to change [default: local]
    #[arg(short, long, value_parser = scope())]
    pub scope: Option<SettingsScope>,
    /// How to reach it [default: http for a URL, else stdio]
    #[arg(short, long, value_parser = ["stdio", "http"])]
    pub transport: Option<String>,
    /// A variable for the command
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = pair('='))]
    pub env: Vec<(String, String)>,
    /// A header for the URL
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = pair(':'))]
    pub header: Vec<(String, String)>,
}

fn scope() -> impl TypedValueParser<Value = SettingsScope> {
    PossibleValuesParser::new(["local", "project", "user"])
        .try_map(|name| serde_json::from_value(name.into()))
}

fn pair(separator: char) -> impl Fn(&str) -> Result<(String, String), String> + Clone {
    move |text| match text.split_once(separator) {
        Some((name, value)) if !name.trim().is_empty() => {
            let value = if separator == ':' { value.trim() } else { value };
            Ok((name.trim().to_owned(), value.to_owned()))
        }
        _ => Err(format!("give it as NAME{separator}VALUE")),
    }
}
