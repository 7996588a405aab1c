//! Reading the audit folder, in which every user can create files.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use dagfit::Error;
use dagfit::audit::{Record, System};
use dagfit::source::open_regular;

use crate::history::account;
use crate::output::warn;

/// No real record comes near this. A longer line is read in pieces, none of which parses.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The records that `wanted` accepts, oldest first. Damaged and forged ones are warned of.
pub fn read(folders: &[PathBuf], wanted: impl Fn(&Record) -> bool) -> anyhow::Result<Vec<Record>> {
    let mut records = Vec::new();
    for folder in folders {
        let keeper = fs::metadata(folder).with_context(|| folder.display().to_string())?.uid();
        for path in files(folder).with_context(|| folder.display().to_string())? {
            let kept = read_file(&path, keeper, &wanted, &mut records);
            if let Err(error) = kept.or_else(unless_closed_to_us) {
                warn(Error::in_file(path, error));
            }
        }
    }
    records.sort_by_key(|record| record.time);
    Ok(records)
}

fn unless_closed_to_us(error: std::io::Error) -> std::io::Result<()> {
    if error.kind() == ErrorKind::PermissionDenied { Ok(()) } else { Err(error) }
}

/// Rotated files count too. A user cannot list the folder, but knows the name of their own file.
fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = match fs::read_dir(folder) {
        Ok(entries) => entries.filter_map(|entry| Some(entry.ok()?.path())).collect(),
        Err(error) => {
            unless_closed_to_us(error)?;
            let own = folder.join(format!("{}.jsonl", account::own_uid()));
            own.exists().then_some(own).into_iter().collect()
        }
    };
    paths.retain(|path| path.file_name().is_some_and(|n| n.to_string_lossy().contains(".jsonl")));
    paths.retain(|path| !path.is_symlink());
    paths.sort();
    Ok(paths)
}

fn read_file(
    path: &Path,
    keeper: u32,
    wanted: impl Fn(&Record) -> bool,
    records: &mut Vec<Record>,
) -> std::io::Result<()> {
    let (file, metadata) = open_regular(path)?;
    let author = account::name(metadata.uid());
    let speaks_for_all =
        [0, keeper, account::own_uid()].contains(&metadata.uid()) || author == "slurm";
    let believed = |record: Record| {
        let is_own = record.system == System::Htcondor && record.user == author;
        let forged = || format!("{author} cannot vouch for this record");
        (speaks_for_all || is_own).then_some(record).ok_or_else(forged)
    };
    let (mut input, mut line) = (BufReader::new(file), Vec::new());
    let (mut first_fault, mut faults) = (None, 0u64);
    for number in 1.. {
        line.clear();
        if input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        match Record::parse(&String::from_utf8_lossy(&line)).and_then(believed) {
            Ok(record) => records.extend(Some(record).filter(&wanted)),
            Err(cause) => {
                first_fault.get_or_insert(Error::at(path, number, cause));
                faults += 1;
            }
        }
    }
    if let Some(fault) = first_fault {
        warn(format_args!("{fault}; lines passed over in this file: {faults}"));
    }
    Ok(())
}
