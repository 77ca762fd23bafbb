//! `-var` and `-var-file`, in the order that they were written: a later one wins.

use clap::{Arg, ArgAction, ArgMatches, Command};

#[derive(Clone)]
pub enum VariableFlag {
    /// `NAME=VALUE`.
    Assignment(String),
    File(String),
}

#[derive(Clone, Default)]
pub struct VariableFlags(pub Vec<VariableFlag>);

impl clap::Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        command
            .arg(
                flag("var")
                    .value_name("NAME=VALUE")
                    .help("Set a variable of the root module. May be repeated."),
            )
            .arg(
                flag("var-file")
                    .value_name("PATH")
                    .help("Set variables from a file. May be repeated."),
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |name, wrap: fn(String) -> VariableFlag| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            matches.indices_of(name).into_iter().flatten().zip(values.cloned().map(wrap))
        };
        let mut flags: Vec<_> = placed("var", VariableFlag::Assignment)
            .chain(placed("var-file", VariableFlag::File))
            .collect();
        flags.sort_by_key(|(place, _)| *place);
        Ok(Self(flags.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
