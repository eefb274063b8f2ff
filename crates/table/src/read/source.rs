//! From a file's bytes to a table, whatever its format.

use std::{
    borrow::Cow,
    cell::Cell,
    fs::File,
    io::{self, Cursor, Read},
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::Once,
};

use calibo_base::{Error, Result, table::Table};
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::{Options, grid::Grid, limits, parquet, text, xlsx};
use crate::npy;

/// A table, with what its numbers no longer show.
pub struct Sheet {
    pub table: Table,
    /// The columns whose cells were written with a % sign.
    pub percentages: Vec<String>,
}

/// The bytes of a file, and what messages call it. The path `-` means standard input.
pub fn load(path: &Path) -> Result<(Vec<u8>, String)> {
    let is_piped = path == Path::new("-");
    let name = if is_piped { "standard input".to_owned() } else { path.display().to_string() };
    let size = path.metadata().map_or(0, |found| found.len() as usize);
    limits::check(0, 0, size).map_err(|error| error.context(&name))?;
    let bytes = if is_piped { drain(io::stdin()) } else { File::open(path).and_then(drain) };
    Ok((bytes.map_err(|cause| Error::reading(path, cause))?, name))
}

/// Reads the table in a file.
pub fn file(path: &Path, options: &Options) -> Result<Table> {
    load(path).and_then(|(bytes, name)| table(bytes, &name, options))
}

pub fn table<'a>(bytes: impl Into<Cow<'a, [u8]>>, name: &str, options: &Options) -> Result<Table> {
    sheet(bytes, name, options).map(|sheet| sheet.table)
}

/// Reads a table from bytes, and detects the format from the first few. Messages call the file `name`.
pub fn sheet<'a>(bytes: impl Into<Cow<'a, [u8]>>, name: &str, options: &Options) -> Result<Sheet> {
    let bytes = guarded(name, "an archive", || unpacked(bytes.into()))?;
    let mut grid = match cells(&bytes, name, options)? {
        Cells::Typed(table) => return Ok(Sheet { table, percentages: Vec::new() }),
        Cells::Grid(grid) => grid,
    };
    // The bytes of a text file are freed before its table is built.
    let workbook = (grid.delimiter.is_none() && options.sheet.is_none()).then_some(bytes);
    let sheet = grid.table(options)?;
    workbook.iter().try_for_each(|bytes| guarded(name, "a workbook", || xlsx::refuse_rivals(bytes, &grid)))?;
    Ok(sheet)
}

pub(crate) enum Cells<'a> {
    Typed(Table),
    Grid(Grid<'a>),
}

pub(crate) fn cells<'a>(bytes: &[u8], name: &'a str, options: &Options) -> Result<Cells<'a>> {
    match *bytes {
        [b'P', b'A', b'R', b'1', ..] if bytes.contains(&0) => {
            guarded(name, "Parquet", || parquet::table(bytes, name, options)).map(Cells::Typed)
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            guarded(name, "a NumPy array", || npy::read(bytes, name)).map(Cells::Typed)
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Err(Error::input(format!("{name} is an old or an encrypted Excel file")).hint("save it as .xlsx or .csv"))
        }
        [b'P', b'K', 3, 4, ..] => guarded(name, "a workbook", || xlsx::grid(bytes, name, options)).map(Cells::Grid),
        _ => text::grid(bytes, name, options).map(Cells::Grid),
    }
}

/// Reads all of `source`, but stops one byte past the size limit.
fn drain(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limits::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub(crate) fn unpacked(bytes: Cow<[u8]>) -> Outcome<Cow<[u8]>> {
    let inner = match *bytes {
        [0x1f, 0x8b, ..] => Some(drain(MultiGzDecoder::new(&*bytes))?),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(drain(zstd::Decoder::new(&*bytes)?)?),
        [b'P', b'K', 3, 4, ..] => {
            let mut archive = ZipArchive::new(Cursor::new(&*bytes))?;
            let count = archive.len();
            let sizes = (0..count).map(|part| archive.by_index_raw(part).map_or(0, |part| part.size()));
            limits::check(0, 0, sizes.fold(0, u64::saturating_add) as usize)?;
            // A zip of one file is unpacked. A zip of several may be a workbook, and is left as it is.
            let is_file =
                |name: &str| !(name.ends_with('/') || name.ends_with(".DS_Store") || name.starts_with("__MACOSX/"));
            let is_file =
                |&part: &usize| archive.by_index_raw(part).is_ok_and(|part| is_file(&part.name().unwrap_or_default()));
            match Vec::from_iter((0..count).filter(is_file))[..] {
                [only] => Some(drain(archive.by_index(only)?)?),
                _ => None,
            }
        }
        _ => None,
    };
    let bytes = inner.map_or(bytes, Cow::Owned);
    limits::check(0, 0, bytes.len())?;
    Ok(bytes)
}

/// The result of reading a format. The error is either calibo's own or that of the format's library.
pub(crate) type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a format's library. Its errors, and its panics on a damaged file, become an error that names the file.
pub(crate) fn guarded<T>(name: &str, format: &str, read: impl FnOnce() -> Outcome<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err("it is damaged".into()));
    IS_GUARDED.set(false);
    outcome.map_err(|cause| match cause.downcast::<Error>() {
        Ok(error) => error.context(name),
        Err(cause) => Error::input(format!("cannot read {name} as {format}: {cause}"))
            .hint("save it again, or give the table as a CSV file"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        option,
        prelude::*,
        sample::{Index, select},
        test_runner::RngSeed,
    };

    use crate::read::{self, Content, Decimal, Header, Options, Uses};
    use calibo_base::table::column_type::infer_type;

    const SAMPLES: [&str; 5] = [
        "",
        "x,kind,y\n1.125,\"1,2\",3\n2.375,é,\n4,water,failed\n",
        "Trial 7;;\r\n\r\n;x;y\r\n0;1.250,5;12%\r\n1;2,5;NA\r\nTotal;3;4\r\n",
        "x\ty\n\"a\"\t1 234\t2\n\"b\"\t1,234\t\"two\nlines\"\n",
        "sep=|\rx|y\r'-OMe|1e-3\rNotes: see page 2\r",
    ];
    /// Fragments that mean something to the reader, separated by spaces.
    const PIECES: &str = ", ; \t | \" \"\" \n \r \r\n . % - − e 0 1 234 1,234 1.234,5 \u{a0} \u{feff} e\u{301} ' x NA \
        #DIV/0! pending Total mean: sep= ...1";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        /// `.ci/extended` runs this with many more seeds.
        #[test]
        fn mangled_text_gives_a_table_or_an_error_that_names_the_file(
            sample in select(&SAMPLES[..]),
            edits in vec((any::<Index>(), 0..3usize, prop_oneof![
                8 => select(Vec::from_iter(PIECES.split(' ').chain([" "]).map(Vec::<u8>::from))),
                1 => vec(any::<u8>(), 0..3),
            ]), 0..24),
            decimal in option::of(select(&[Decimal::Point, Decimal::Comma][..])),
            delimiter in option::weighted(0.2, prop_oneof![select(&b",; \""[..]), 0..128u8]),
            header in select(&[Header::Guess, Header::Guess, Header::Line(2), Header::None][..]),
            content in select(&[Content::Measurements, Content::Measurements, Content::Samples, Content::Verbatim][..]),
            labels in vec(Just("x".to_owned()), 0..2),
            spelt in option::of(Just(Vec::new())),
        ) {
            let mut bytes = Vec::from(sample);
            for (place, cut, piece) in edits {
                let at = place.index(bytes.len() + 1);
                bytes.splice(at..bytes.len().min(at + cut), piece);
            }
            let options = Options { decimal, delimiter, header, sheet: None, content, uses: Uses { labels, spelt, ..Uses::default() } };
            let read = read::table(bytes, "t.csv", &options);
            if let Err(error) = read.and_then(|table| table.names().try_for_each(|name| infer_type(&table, name).map(drop))) {
                prop_assert!(error.to_string().contains("t.csv") && error.advice().is_some(), "{error}");
            }
        }
    }
}
