//! The TOML file, and the flags laid over it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use toml::{Table, Value};

use super::Config;
use crate::feed::{FeedOptions, OutputFiles};
use crate::model::ModelOptions;

const LONGEST_FILE: u64 = 1 << 20;
/// The keys that no flag has.
const TABLES: [&str; 4] = ["alerts", "home_assistant", "thin_edge", "mavlink"];

/// The file's settings, but for those that `flags` sets.
pub(super) fn load(path: &Path, flags: &Config) -> Result<Config> {
    let mut table =
        read(path).with_context(|| format!("cannot use the configuration {}", path.display()))?;
    overlay(&mut table, Table::try_from(flags)?, &Table::try_from(Config::default())?);
    Ok(table.try_into()?)
}

fn read(path: &Path) -> Result<Table> {
    let mut text = String::new();
    let decoder = crate::source::open_text(path)?;
    decoder.take(LONGEST_FILE + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= LONGEST_FILE, "it is past the limit of 1 MiB");
    let mut table = parse(&text)?;
    anchor(&mut table, path.parent().unwrap_or(Path::new("")))?;
    Ok(table.into_iter().map(nested).fold(Table::new(), |mut whole, part| {
        overlay(&mut whole, part, &Table::new());
        whole
    }))
}

fn parse(text: &str) -> Result<Table> {
    // The parser's own report quotes the line, which may hold a password.
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })?;
    if let Some(url @ Value::String(_)) = table.get_mut("mqtt") {
        *url = Table::from_iter([("url".to_owned(), url.clone())]).into();
    }
    let known = top_level_keys();
    for (key, value) in &table {
        if !known.contains(key) {
            bail!(misspelt(key, known.iter().map(String::as_str)));
        }
        // One at a time, so that an error names its key.
        let alone = nested((key.clone(), value.clone()));
        alone.try_into::<Config>().map_err(|error| explain(key, error.message()))?;
    }
    Ok(table)
}

/// The file is flat where the flags are, but [`Config`] is not.
fn nested((key, value): (String, Value)) -> Table {
    let has = |flags: clap::Command| flags.get_arguments().any(|flag| key_of(flag) == key);
    let sections = [
        ("model", has(flags::<ModelOptions>())),
        ("outputs", has(flags::<OutputFiles>())),
        ("feed", has(flags::<FeedOptions>())),
    ];
    let around = sections.into_iter().filter(|(_, holds_key)| *holds_key);
    around.fold(Table::from_iter([(key, value)]), |inner, (section, _)| {
        Table::from_iter([(section.to_owned(), inner.into())])
    })
}

fn flags<T: Args>() -> clap::Command {
    T::augment_args(clap::Command::new("run"))
}

/// A flag's key is its name with `_` for `-`, but `--mqtt-ca` is `ca` under `[mqtt]`.
fn key_of(flag: &clap::Arg) -> String {
    let name = flag.get_long().unwrap_or(flag.get_id().as_str());
    name.replacen("mqtt-", "mqtt.", 1).replace('-', "_")
}

fn top_level_keys() -> Vec<String> {
    flags::<Config>().get_arguments().map(key_of).chain(TABLES.map(String::from)).collect()
}

/// serde says: unknown field `x`, expected one of `a`, `b`.
fn explain(key: &str, message: &str) -> anyhow::Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(word)
            if message.starts_with("unknown field")
                && top_level_keys().contains(&word.to_owned()) =>
        {
            anyhow!("in `{key}`: `{word}` belongs above the first [table]")
        }
        Some(word) if message.starts_with("unknown ") => {
            anyhow!("in `{key}`: {}", misspelt(word, quoted))
        }
        _ => anyhow!("in `{key}`: {message}"),
    }
}

fn misspelt<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    const ALIKE: f64 = 0.8;
    const MOST_LISTED: usize = 16;
    let plain: String = word.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| {
        let leaf = name.rsplit('.').next().unwrap_or(name);
        let [whole, leaf] = [name, leaf].map(|name| strsim::jaro_winkler(&plain, name));
        whole.max(leaf)
    };
    let all = Vec::from_iter(known);
    match all.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= ALIKE || all.len() > MOST_LISTED => {
            format!("`{word}` is unknown; did you mean `{nearest}`?")
        }
        Some(_) => format!("`{word}` is unknown; use one of {}", all.join(", ")),
        None => format!("`{word}` is unknown"),
    }
}

/// Makes relative paths count from the file's folder, so that it means the same from anywhere.
fn anchor(table: &mut Table, folder: &Path) -> Result<()> {
    let names_a_path = |flag: &&clap::Arg| {
        use clap::ValueHint::AnyPath;
        flag.get_value_hint() == AnyPath || flag.is_positional()
    };
    for key in flags::<Config>().get_arguments().filter(names_a_path).map(key_of) {
        let value = match key.split_once('.') {
            Some((section, key)) => table.get_mut(section).and_then(|section| section.get_mut(key)),
            None => table.get_mut(&key),
        };
        if let Some(Value::String(text)) = value
            && text != "-"
            && !text.contains("://")
        {
            let (scheme, path) = text.split_at(if text.starts_with("unix:") { 5 } else { 0 });
            ensure!(
                !Path::new(path).starts_with("~"),
                "in `{key}`: ~ is not expanded; write the whole path"
            );
            *text = format!("{scheme}{}", folder.join(path).display());
        }
    }
    Ok(())
}

fn overlay(file: &mut Table, flags: Table, defaults: &Table) {
    for (key, flag) in flags {
        match (file.get_mut(&key), flag, defaults.get(&key)) {
            (_, flag, Some(default)) if flag == *default => {}
            (Some(Value::Table(file)), Value::Table(flags), default) => {
                overlay(file, flags, default.and_then(Value::as_table).unwrap_or(&Table::new()));
            }
            (_, flag, _) => drop(file.insert(key, flag)),
        }
    }
}
