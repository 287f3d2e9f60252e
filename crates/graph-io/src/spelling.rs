//! How error messages write an option, which depends on the interface that the user called.

use std::fmt::Display;

use crate::{Column, TextFormat};

/// An option of the readers or of the store's writer that a message can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is named for its option")]
pub enum OptionName {
    Weighted,
    Header,
    SkipRows,
    Columns,
    Separator,
    Format,
    Bipartite,
    DropUnknown,
    NamedIds,
    Undirected,
    NumNodes,
    Mmap,
    Force,
}

/// The way in which the user sets options, so that a message can suggest text that works as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// A builder method in Rust: `skip_rows(1)`.
    #[default]
    Method,
    /// A flag of the command: `--skip-rows 1`.
    Flag,
    /// A keyword argument in Python: `skip_rows=1`.
    Keyword,
    /// For a cell whose column no option can choose, as in a description of tables or a matrix.
    Fixed,
}

impl Spelling {
    /// The option set to `value`.
    pub(crate) fn with(self, option: OptionName, value: impl Display) -> String {
        let name = match option {
            OptionName::Weighted => "weighted",
            OptionName::Header => "header",
            OptionName::SkipRows => "skip_rows",
            OptionName::Columns => "columns",
            OptionName::Separator => "separator",
            OptionName::Format => "format",
            OptionName::Bipartite => "bipartite",
            OptionName::DropUnknown => "drop_unknown",
            OptionName::NamedIds => "named_ids",
            OptionName::Undirected => "undirected",
            OptionName::NumNodes => "num_nodes",
            OptionName::Mmap => "mmap",
            OptionName::Force => "force",
        };
        match self {
            Self::Method => format!("{name}({value})"),
            Self::Flag => format!("--{} {value}", name.replace('_', "-")),
            Self::Keyword | Self::Fixed => format!("{name}={value}"),
        }
    }

    /// The option without a value: `skip_rows()`, `--skip-rows` or `skip_rows=`.
    pub(crate) fn name(self, option: OptionName) -> String {
        self.with(option, "").trim_end().to_owned()
    }

    /// A boolean option set to true.
    pub fn on(self, option: OptionName) -> String {
        match self {
            Self::Method => self.with(option, true),
            Self::Flag => self.name(option),
            Self::Keyword | Self::Fixed => self.with(option, "True"),
        }
    }

    /// A boolean option set to false.
    pub(crate) fn off(self, option: OptionName) -> String {
        match self {
            Self::Method => self.with(option, false),
            Self::Flag => self.name(option) + "=false",
            Self::Keyword | Self::Fixed => self.with(option, "False"),
        }
    }

    /// The option that skips `lines` lines.
    pub(crate) fn skip_rows(self, lines: u64) -> String {
        self.with(OptionName::SkipRows, lines)
    }

    /// One entry of the columns option: `Ignored` in Rust, and `_` elsewhere.
    pub(crate) fn column(self, column: Column) -> String {
        match self {
            Self::Method => format!("{column:?}"),
            _ => column.to_string(),
        }
    }

    /// A value for the columns option: `[Src, Dst]`, `src,dst` or `"src,dst"`.
    pub(crate) fn list(self, columns: &[Column]) -> String {
        let joined = Vec::from_iter(columns.iter().map(Column::to_string)).join(",");
        match self {
            Self::Method => format!("{columns:?}"),
            Self::Flag => joined,
            Self::Keyword | Self::Fixed => format!("{joined:?}"),
        }
    }

    /// The columns option set to `columns`.
    pub(crate) fn columns(self, columns: &[Column]) -> String {
        self.with(OptionName::Columns, self.list(columns))
    }

    /// The columns option set to these names.
    pub(crate) fn named_columns(self, columns: &[(Column, &[u8])]) -> String {
        let entry = |&(role, name): &(Column, &[u8])| {
            let name = String::from_utf8_lossy(name);
            match self {
                Self::Method => format!("({role:?}, {name:?})"),
                Self::Flag => format!("{role}={name}"),
                _ => format!("\"{role}\": {name:?}"),
            }
        };
        let entries = Vec::from_iter(columns.iter().map(entry));
        match self {
            Self::Method => format!("named_columns([{}])", entries.join(", ")),
            Self::Flag => self.text(OptionName::Columns, &entries.join(",")),
            _ => self.with(OptionName::Columns, format!("{{{}}}", entries.join(", "))),
        }
    }

    /// The option set to some text, which is quoted unless a shell takes it as it is.
    pub(crate) fn text(self, option: OptionName, text: &str) -> String {
        let is_plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.,=:".contains(c));
        match self {
            Self::Flag if is_plain => self.with(option, text),
            _ => self.with(option, format!("{text:?}")),
        }
    }

    pub(crate) fn format(self, format: TextFormat) -> String {
        match self {
            Self::Method => self.with(OptionName::Format, format!("TextFormat::{format:?}")),
            _ => self.text(OptionName::Format, &format.to_string()),
        }
    }

    /// The end of a message about a column that may not be the one that the user meant.
    pub(crate) fn which_column(self) -> String {
        match self {
            Self::Fixed => String::new(),
            _ => format!(
                ". {} says what each column is",
                self.name(OptionName::Columns)
            ),
        }
    }

    /// Asks for the columns option with an example, where a message cannot know the right list.
    pub(crate) fn columns_with_example(self) -> String {
        let example = self.list(&[Column::Ignored, Column::Src, Column::Dst]);
        format!(
            "{} and a list such as {example}",
            self.name(OptionName::Columns)
        )
    }
}
