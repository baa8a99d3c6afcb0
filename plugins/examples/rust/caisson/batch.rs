//! Reads and writes the flat buffer of rows.

use super::json::Json;
use super::{Error, Result};
use std::borrow::Cow;

pub const INSERT: u8 = 1;
pub const UPDATE: u8 = 2;
pub const DELETE: u8 = 3;

const HAS_BEFORE: u8 = 1;
const HAS_AFTER: u8 = 2;
const HEADER: usize = 12;
const KIND_SHIFT: u32 = 29;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Value,
    Null,
    Text,
    Absent,
    Unchanged,
    Raw,
}

const KINDS: [Kind; 6] = [Kind::Value, Kind::Null, Kind::Text, Kind::Absent, Kind::Unchanged, Kind::Raw];

pub struct Cell<'a> {
    pub kind: Kind,
    pub data: Cow<'a, [u8]>,
}

pub struct Row<'a> {
    /// Its place in the batch's shapes.
    pub shape: usize,
    pub op: u8,
    /// The flags but for those of the images, so that marks yet to come are passed on too.
    pub marks: u8,
    pub before: Option<Vec<Cell<'a>>>,
    pub after: Option<Vec<Cell<'a>>>,
}

pub struct Shape<'a> {
    /// As it came, so that passing it on keeps the fields that this module does not know.
    pub encoded: &'a [u8],
    pub json: Json,
}

impl Shape<'_> {
    pub fn columns(&self) -> &[Json] {
        self.json.get("columns").items()
    }
}

/// Gives the rows of a batch one by one.
pub struct Reader<'a> {
    pub shapes: Vec<Shape<'a>>,
    count: usize,
    rows: &'a [u8],
}

fn malformed() -> Error {
    Error::new("internal", "the batch is malformed")
}

fn take<'a>(from: &mut &'a [u8], size: usize) -> Result<&'a [u8]> {
    let taken = from.get(..size).ok_or_else(malformed)?;
    *from = &from[size..];
    Ok(taken)
}

fn number(from: &mut &[u8], size: usize) -> Result<usize> {
    Ok(take(from, size)?.iter().rev().fold(0, |n, &byte| n << 8 | byte as usize))
}

fn image<'a>(from: &mut &'a [u8], columns: usize) -> Result<Vec<Cell<'a>>> {
    let cell = |_| {
        let word = number(from, 4)?;
        let kind = *KINDS.get(word >> KIND_SHIFT).ok_or_else(malformed)?;
        Ok(Cell { kind, data: take(from, word & ((1 << KIND_SHIFT) - 1))?.into() })
    };
    (0..columns).map(cell).collect()
}

impl<'a> Reader<'a> {
    pub fn new(mut body: &'a [u8]) -> Result<Reader<'a>> {
        let body = &mut body;
        let (count, size, shapes) = (number(body, 4)?, number(body, 4)?, number(body, 2)?);
        if number(body, 2)? != 0 {
            return Err(Error::new("unsupported", "the batch is opaque, and this plugin chose no format"));
        }
        let rows = take(body, size)?;
        let shape = |_| {
            let size = number(body, 4)?;
            let encoded = take(body, size)?;
            Ok(Shape { encoded, json: Json::parse(encoded)? })
        };
        Ok(Reader { shapes: (0..shapes).map(shape).collect::<Result<_>>()?, count, rows })
    }

    /// Counts the rows that are still to be read.
    pub fn remaining(&self) -> usize {
        self.count
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        if self.count == 0 {
            return if self.rows.is_empty() { Ok(None) } else { Err(malformed()) };
        }
        self.count -= 1;
        let size = number(&mut self.rows, 4)?.checked_sub(4).ok_or_else(malformed)?;
        let row = &mut take(&mut self.rows, size)?;
        let (shape, op, flags) = (number(row, 2)?, number(row, 1)? as u8, number(row, 1)? as u8);
        let columns = self.shapes.get(shape).ok_or_else(malformed)?.columns().len();
        let before = (flags & HAS_BEFORE != 0).then(|| image(row, columns)).transpose()?;
        let after = (flags & HAS_AFTER != 0).then(|| image(row, columns)).transpose()?;
        if !row.is_empty() || !(INSERT..=DELETE).contains(&op) {
            return Err(malformed());
        }
        Ok(Some(Row { shape, op, marks: flags & !(HAS_BEFORE | HAS_AFTER), before, after }))
    }
}

pub struct Writer {
    out: Vec<u8>,
    count: usize,
}

impl Writer {
    pub fn new() -> Writer {
        Writer { out: vec![0; HEADER], count: 0 }
    }

    fn set(&mut self, at: usize, size: usize, number: usize) {
        self.out[at..at + size].copy_from_slice(&number.to_le_bytes()[..size]);
    }

    pub fn add(&mut self, row: &Row) {
        let start = self.out.len();
        let images = row.before.as_ref().map_or(0, |_| HAS_BEFORE) | row.after.as_ref().map_or(0, |_| HAS_AFTER);
        self.out.extend([0, 0, 0, 0, 0, 0, row.op, row.marks | images]);
        for cell in row.before.iter().chain(&row.after).flatten() {
            self.out.extend(((cell.kind as u32) << KIND_SHIFT | cell.data.len() as u32).to_le_bytes());
            self.out.extend_from_slice(&cell.data);
        }
        self.set(start, 4, self.out.len() - start);
        self.set(start + 4, 2, row.shape);
        self.count += 1;
    }

    /// Returns the batch, given the JSON of each shape.
    pub fn finish(mut self, shapes: &[&[u8]]) -> Vec<u8> {
        if self.count > 0 {
            self.set(0, 4, self.count);
            self.set(4, 4, self.out.len() - HEADER);
            self.set(8, 2, shapes.len());
            for shape in shapes {
                self.out.extend((shape.len() as u32).to_le_bytes());
                self.out.extend_from_slice(shape);
            }
        }
        self.out
    }
}
