//! `lenswatch manual`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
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
    let mut command = Cli::command().mut_subcommands(|command| {
        let hidden =
            command.is_hide_set() || args.without.iter().any(|name| name == command.get_name());
        command.hide(hidden)
    });
    std::fs::create_dir_all(&args.folder)?;
    clap_mangen::generate_to(command.clone(), &args.folder)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "lenswatch", &args.folder)?;
    }
    Ok(())
}
