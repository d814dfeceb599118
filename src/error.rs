//! What can go wrong, in words that name the cause.

use crate::{MAX_COORDINATE, MAX_ROWS};

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call was refused or stopped.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("at least one row and one column are needed")]
    Empty,
    #[error("{0} rows are too many: the limit is {MAX_ROWS}. Fit on a sample and predict the rest")]
    TooManyRows(usize),
    #[error("expected {expected} {what}, got {found}")]
    Length { what: &'static str, expected: usize, found: usize },
    #[error("row {row}, column {column} is {value}. Drop or impute it first")]
    NotFinite { row: usize, column: usize, value: f64 },
    #[error(
        "row {row}, column {column} is {value:e}, and squared distances overflow past \
         {MAX_COORDINATE:e}. Rescale the data"
    )]
    TooLarge { row: usize, column: usize, value: f64 },
    #[error("the points span only {0:e}, so their squared distances underflow. Rescale the data")]
    TooSmall(f64),
    #[error("weight {row} is {value}, but weights must be finite and not negative")]
    Weight { row: usize, value: f64 },
    #[error("{name} must be {rule}, got {value:?}")]
    Parameter { name: &'static str, rule: &'static str, value: f64 },
    #[error("unknown kernel {0:?}: choose one of {names:?}", names = crate::Kernel::names())]
    UnknownKernel(String),
    #[error("there is no point {0}")]
    NoSuchPoint(u32),
    #[error(
        "{asked} neighbours need more than {asked} rows (or that much weight), but \
         n_samples = {weight}. Ask for fewer neighbours"
    )]
    TooFewRows { asked: usize, weight: f64 },
    #[error("the graph would have {entries} entries, but {limit} fit. Use a smaller radius")]
    GraphTooLarge { entries: u64, limit: u64 },
    #[error("could not allocate {0} bytes. Use fewer rows, neighbours or classes")]
    OutOfMemory(usize),
    #[error("the stored arrays are damaged: {0}")]
    Damaged(&'static str),
    #[error("interrupted")]
    Interrupted,
}

/// Refuses a parameter unless `valid`, which callers phrase so that NaN fails it.
pub(crate) fn require(
    valid: bool,
    name: &'static str,
    rule: &'static str,
    value: f64,
) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::Parameter { name, rule, value }) }
}

pub(crate) fn require_length(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}
