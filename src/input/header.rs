//! Finds the columns in a table's header.

use tidemill::Fault;

use super::cells::{Cell, utf8};
use super::columns::{ByColumn, Column, Names};
use super::excerpt;
use super::rows::Row;

pub(super) struct Header {
    indices: ByColumn<usize>,
    width: usize,
}

/// Why a row cannot be used as the header.
pub(super) enum Unfit {
    /// It has only `found` of the required columns, so it may be a title.
    Incomplete { found: usize, missing: Column },
    /// It is the header, but two of its names fit one column.
    Contested(Fault),
}

impl Header {
    pub(super) fn new(row: &Row<'_>, names: &Names) -> Result<Self, Unfit> {
        let titles: Vec<_> = row.cells_from(0).map(String::from_utf8_lossy).collect();
        let (mut indices, mut contest) = (ByColumn::<usize>::default(), None);
        for (index, title) in titles.iter().enumerate() {
            // Loggers often write the header as a comment.
            let column =
                names.column(title).or_else(|| names.column(title.strip_prefix('#')?).filter(|_| index == 0));
            let Some(column) = column else { continue };
            match indices[column] {
                Some(first) => contest = Some(column.contested_by(&titles[first], title)),
                None => indices[column] = Some(index),
            }
        }
        let missing: Vec<_> =
            Column::REQUIRED.into_iter().filter(|&column| indices[column].is_none()).collect();
        match (missing.first(), contest) {
            (Some(&first), _) => {
                Err(Unfit::Incomplete { found: Column::REQUIRED.len() - missing.len(), missing: first })
            }
            (None, Some(fault)) => Err(Unfit::Contested(fault)),
            (None, None) => Ok(Self { indices, width: row.len() }),
        }
    }

    /// The cells of the row that make a reading.
    #[inline]
    pub(super) fn pick<'a>(&self, row: &Row<'a>, text: &[u8]) -> Result<ByColumn<Cell<'a>>, Fault> {
        let misfit = |cause: &str| {
            let (text, cells, width) = (excerpt(text), row.len(), self.width);
            Fault::bad_record(format!(
                "the row {text} {cause}: the header has {width} cells, and it has {cells}"
            ))
        };
        // A separator in an unquoted value has shifted the cells after it.
        if !row.is_blank_from(self.width) {
            return Err(
                misfit("is too wide").with_help("put a value that holds the separator in double quotes")
            );
        }
        let mut cells = ByColumn::default();
        for column in Column::ALL {
            let Some(index) = self.indices[column] else { continue };
            match row.get(index) {
                Some(bytes) => cells[column] = Some(Cell::Text(utf8(bytes)?.into())),
                None if column == Column::Date => {}
                None => return Err(misfit(&format!("ends before its {column}"))),
            }
        }
        Ok(cells)
    }
}
