//! Results in the forms of the OpenStack clients: a table, JSON, YAML, CSV, shell variables or bare values.

use orogen_heat::{Data, to_yaml};
use orogen_syntax::Diagnostic;

use crate::context::Context;
use crate::errors::usage_error;
use crate::exit::{Exit, Outcome};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Yaml,
    Value,
    Csv,
    Shell,
}

#[derive(Default, clap::Args)]
pub struct SheetFlags {
    /// table, json, yaml, value, csv for a list, or shell for a single thing.
    #[arg(short, long)]
    format: Option<Format>,
    /// Show only this column or field. Repeat the flag for several.
    #[arg(short, long, value_name = "NAME")]
    column: Vec<String>,
    /// With -f shell, what starts the name of each variable.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,
}

impl SheetFlags {
    pub fn is_default(&self) -> bool {
        self.format.is_none() && self.column.is_empty()
    }

    /// Sets the format, unless a flag has.
    pub fn or(self, format: Format) -> Self {
        Self { format: self.format.or(Some(format)), ..self }
    }
}

pub struct Sheet {
    columns: Vec<String>,
    rows: Vec<Vec<Data>>,
    /// It describes one thing, and is shown with a line for each column.
    is_single: bool,
}

impl Sheet {
    pub fn of_one<K: ToString>(fields: impl IntoIterator<Item = (K, Data)>) -> Self {
        let (columns, row) =
            fields.into_iter().map(|(name, value)| (name.to_string(), value)).unzip();
        Self { columns, rows: vec![row], is_single: true }
    }

    pub fn of_map(map: &Data) -> Self {
        Self::of_one(map.as_map().cloned().unwrap_or_default())
    }

    pub fn of_many<const N: usize>(
        columns: &[&str; N],
        rows: impl IntoIterator<Item = [Data; N]>,
    ) -> Self {
        let rows = rows.into_iter().map(Vec::from).collect();
        Self { columns: columns.iter().map(ToString::to_string).collect(), rows, is_single: false }
    }

    /// Drops the columns that are not wanted.
    pub fn keeping(mut self, mut is_wanted: impl FnMut(&str) -> bool) -> Self {
        let keeps: Vec<_> = self.columns.iter().map(|name| is_wanted(name)).collect();
        fn narrow<T>(cells: &mut Vec<T>, keeps: &[bool]) {
            let mut keeps = keeps.iter();
            cells.retain(|_| keeps.next() == Some(&true));
        }
        narrow(&mut self.columns, &keeps);
        self.rows.iter_mut().for_each(|row| narrow(row, &keeps));
        self
    }

    /// Keeps only so many columns.
    pub fn first(self, count: usize) -> Self {
        let mut places = 0..;
        self.keeping(|_| places.next() < Some(count))
    }

    /// Gives the first columns these names, and drops the rest.
    pub fn with_columns(self, names: &[&str]) -> Self {
        Self { columns: names.iter().map(ToString::to_string).collect(), ..self.first(names.len()) }
    }

    pub fn print(self, cx: &Context, flags: &SheetFlags) -> Outcome {
        let sheet = self.narrowed(&flags.column)?;
        cx.terminal.print(&match flags.format.unwrap_or_default() {
            Format::Table => sheet.table(),
            Format::Json => pretty_json(&sheet.data()) + "\n",
            Format::Yaml => to_yaml(&sheet.data()),
            Format::Csv if !sheet.is_single => sheet.csv(),
            Format::Shell if sheet.is_single => sheet.shell(&flags.prefix),
            Format::Csv | Format::Shell => {
                let detail = "The format csv is for a list, and shell for a single thing.";
                return Err(usage_error("Unsuitable format", detail).into());
            }
            Format::Value => {
                let line = |row: &Vec<Data>| row.iter().map(Data::to_python).collect::<Vec<_>>();
                let separator = if sheet.is_single { "\n" } else { " " };
                sheet.rows.iter().map(|row| line(row).join(separator) + "\n").collect()
            }
        });
        Ok(Exit::SUCCESS)
    }

    fn narrowed(self, wanted: &[String]) -> Result<Self, Diagnostic> {
        let plain = |name: &str| name.to_lowercase().replace(' ', "_");
        let is_wanted =
            |name: &str| wanted.is_empty() || wanted.iter().any(|it| plain(it) == plain(name));
        if !wanted.is_empty() && !self.columns.iter().any(|name| is_wanted(name)) {
            return Err(usage_error(
                "Unknown column",
                format!("Choose from: {}.", self.columns.join(", ")),
            ));
        }
        Ok(self.keeping(is_wanted))
    }

    fn csv(&self) -> String {
        let cell = |value: &Data| match value {
            Data::Int(_) | Data::Float(_) => value.to_python(),
            Data::Null => "\"\"".into(),
            _ => format!("\"{}\"", value.to_python().replace('"', "\"\"")),
        };
        let head = self.columns.iter().map(|name| Data::from(name.as_str())).collect();
        let line = |row: &Vec<Data>| row.iter().map(cell).collect::<Vec<_>>().join(",") + "\n";
        std::iter::once(&head).chain(&self.rows).map(line).collect()
    }

    /// The result is given to `eval`, so nothing in a name or a value may be taken for a command.
    fn shell(&self, prefix: &str) -> String {
        let line = |(name, value): (&String, &Data)| {
            let name = format!("{prefix}{}", name.to_lowercase());
            let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if !name.starts_with(|c: char| !c.is_ascii_digit()) {
                name.insert(0, '_');
            }
            let escape =
                |text: String, special: char| text.replace(special, &format!("\\{special}"));
            format!("{name}=\"{}\"\n", "\\\"$`".chars().fold(value.to_python(), escape))
        };
        self.columns.iter().zip(self.rows.iter().flatten()).map(line).collect()
    }

    fn data(&self) -> Data {
        let names = || self.columns.iter().map(String::as_str);
        let mut rows = self.rows.iter().map(|row| Data::map(names().zip(row.iter().cloned())));
        if self.is_single { rows.next().unwrap_or_default() } else { Data::list(rows) }
    }

    fn table(&self) -> String {
        let cell = |value: &Data| match value {
            Data::List(_) | Data::Map(_) => to_yaml(value),
            _ => value.to_python(),
        };
        let rows: Vec<Vec<String>> = if self.is_single {
            let fields = self.columns.iter().zip(self.rows.iter().flatten());
            let fields = fields.map(|(name, value)| vec![name.clone(), cell(value)]);
            std::iter::once(vec!["Field".into(), "Value".into()]).chain(fields).collect()
        } else {
            let body = self.rows.iter().map(|row| row.iter().map(cell).collect());
            std::iter::once(self.columns.clone()).chain(body).collect()
        };
        let width = |column: usize| {
            rows.iter().flat_map(|row| row[column].lines()).map(|it| it.chars().count()).max()
        };
        let widths: Vec<_> = (0..rows[0].len()).map(|column| width(column).unwrap_or(0)).collect();
        let rule =
            widths.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect::<String>()
                + "+\n";
        let mut text = rule.clone();
        for (index, row) in rows.iter().enumerate() {
            let mut cells: Vec<_> = row.iter().map(|cell| cell.lines()).collect();
            for _ in 0..row.iter().map(|cell| cell.lines().count()).fold(1, usize::max) {
                for (lines, width) in cells.iter_mut().zip(&widths) {
                    let line = lines.next().unwrap_or("");
                    text += &format!("| {line}{} ", " ".repeat(width - line.chars().count()));
                }
                text += "|\n";
            }
            text += if index == 0 { &rule } else { "" };
        }
        text + &rule
    }
}

pub(super) fn pretty_json(data: &Data) -> String {
    serde_json::to_string_pretty(data).unwrap_or_default()
}
