//! What an experiment found: tables, printed as Markdown or JSON, and plots.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub tables: Vec<Table>,
    /// Each plot's file name, without `.svg`, and its text.
    #[serde(skip)]
    pub plots: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// One cell of a table. In JSON a number keeps all its digits, and a share is a fraction.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    /// A number, and the decimals to show.
    Number(f64, usize),
    /// Shown as a percentage.
    Share(f64),
    Missing,
}

impl Value {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn count(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }
}

impl Table {
    pub fn new(title: impl ToString, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        let columns = columns.into_iter().map(|column| column.to_string()).collect();
        Self { title: title.to_string(), columns, rows: Vec::new() }
    }

    pub fn row(&mut self, values: impl IntoIterator<Item = Value>) {
        let row: Vec<_> = values.into_iter().collect();
        assert_eq!(row.len(), self.columns.len(), "a value for each column of {:?}", self.title);
        self.rows.push(row);
    }
}

/// The arithmetic mean; NaN of nothing, which a table shows as missing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, n), value| (sum + value, n + 1.0));
    sum / count
}

impl Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Number(number, _) | Self::Share(number) => number.serialize(serializer),
            Self::Missing => serializer.serialize_none(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Text(ref text) => f.write_str(text),
            Self::Number(number, decimals) if !number.is_nan() => write!(f, "{number:.decimals$}"),
            Self::Share(share) if !share.is_nan() => write!(f, "{:.2}%", 100.0 * share),
            _ => f.write_str("-"),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |row: &Vec<Value>| row.iter().map(Value::to_string).collect();
        let mut lines: Vec<Vec<String>> = self.rows.iter().map(shown).collect();
        lines.insert(0, self.columns.clone());
        let widest = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths: Vec<_> = (0..self.columns.len()).filter_map(widest).collect();
        lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        writeln!(f, "{}\n", self.title)?;
        for line in lines {
            line.iter().zip(&widths).try_for_each(|(cell, width)| write!(f, "| {cell:width$} "))?;
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
