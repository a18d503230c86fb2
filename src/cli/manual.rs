//! `lenswatch manual`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them
    folder: PathBuf,
    /// Leave out these commands, for a build that lacks them
    #[arg(long, value_name = "COMMAND", value_delimiter = ',')]
    without: Vec<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    write(&args).with_context(|| format!("cannot write to {}", args.folder.display()))?;
    Ok(Outcome::Clean)
}

fn write(args: &Args) -> std::io::Result<()> {
    let mut command = without(&Cli::command(), &args.without);
    std::fs::create_dir_all(&args.folder)?;
    clap_mangen::generate_to(command.clone(), &args.folder)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "lenswatch", &args.folder)?;
    }
    Ok(())
}

/// Built anew, since clap cannot remove a command and completions offer hidden ones too.
fn without(whole: &Command, lacking: &[String]) -> Command {
    let is_offered = |command: &&Command| {
        !command.is_hide_set() && !lacking.iter().any(|name| name == command.get_name())
    };
    Command::new("lenswatch")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .after_help(whole.get_after_help().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .args(whole.get_arguments())
        .subcommands(whole.get_subcommands().filter(is_offered).cloned())
}
