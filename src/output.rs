//! Output that takes its name only once it is complete.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A new empty file in `folder`, which lasts until it is renamed or [`clean_up`] runs.
pub(crate) fn temporary(folder: &Path) -> io::Result<(File, PathBuf)> {
    let mut unfinished = unfinished();
    let mut builder = tempfile::Builder::new();
    builder.prefix(".swpipe-").suffix(".tmp").permissions(fs::Permissions::from_mode(0o666));
    // tempfile's own message would name a file that the user never asked for.
    let in_folder = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other(format!("the folder {} does not exist", folder.display()))
        }
        kind => io::Error::other(format!("cannot write in {}: {kind}", folder.display())),
    };
    let (file, path) = builder.tempfile_in(folder).map_err(in_folder)?.keep()?;
    unfinished.push(path.clone());
    Ok((file, path))
}

/// Has [`clean_up`] remove a file that another library will make.
pub(crate) fn remove_at_exit(path: PathBuf) {
    unfinished().push(path);
}

/// Removes every temporary file. No other is made or renamed while the result lives.
pub(crate) fn clean_up() -> impl Sized {
    let mut unfinished = unfinished();
    unfinished.drain(..).for_each(|path| drop(fs::remove_file(path)));
    unfinished
}

/// The path with `suffix` added to its file name.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens a file, or standard input for `-`. Returns its name for messages too.
pub(crate) fn open_input(path: &Path) -> Result<(File, String)> {
    if is_standard(path) {
        return Ok((io::stdin().as_fd().try_clone_to_owned()?.into(), "standard input".into()));
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
    if file.metadata()?.is_dir() {
        bail!("cannot open {name}: it is a folder");
    }
    Ok((file, name))
}

fn standard_output() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// The absolute path that writing to `path` fills. Through a symbolic link that is the file which
/// the link points to, whether or not it exists yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.set_file_name(target);
    }
    Err(io::Error::from_raw_os_error(libc::ELOOP))
}

/// What an output's path comes to, however it is spelled.
#[derive(PartialEq)]
enum Identity {
    /// The device and inode of a file that exists.
    File(u64, u64),
    New(PathBuf),
}

impl Identity {
    /// Returns `None` for a place that several outputs may share.
    fn of(path: &Path) -> Option<Self> {
        let is_stdout = is_standard(path)
            || ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new).contains(&path);
        let found = if is_stdout { standard_output().ok()?.metadata() } else { fs::metadata(path) };
        let Ok(found) = found else {
            let path = destination(path).ok()?;
            let folder = fs::canonicalize(path.parent()?);
            return Some(Self::New(
                folder
                    .ok()
                    .zip(path.file_name())
                    .map_or(path.clone(), |(folder, name)| folder.join(name)),
            ));
        };
        // Standard error and standard output usually share a terminal, and that loses nothing.
        let is_null = || fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == found.rdev());
        let is_shared = found.file_type().is_char_device() && (!is_stdout || is_null());
        (!is_shared).then(|| Self::File(found.dev(), found.ino()))
    }
}

/// The first two of a run's output `paths` that name one file. Nothing is created.
pub(crate) fn first_clash(paths: &[&Path]) -> Option<(usize, usize)> {
    let identities = Vec::from_iter(paths.iter().map(|path| Identity::of(path)));
    let mut pairs = (0..paths.len()).flat_map(|later| (0..later).map(move |first| (first, later)));
    pairs.find(|&(first, later)| {
        identities[first].is_some() && identities[first] == identities[later]
    })
}

pub(crate) struct Output {
    pub file: File,
    pub name: String,
    /// The temporary path and the final one, unless this is a pipe or a device.
    paths: Option<(PathBuf, PathBuf)>,
}

impl Output {
    /// Standard output for `-`. Refuses to replace one of `inputs`.
    pub fn create(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if is_standard(path) {
            return Ok(Self {
                file: standard_output()?,
                name: "standard output".into(),
                paths: None,
            });
        }
        let name = path.display().to_string();
        let failed = || format!("cannot create {name}");
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file())
            || path.starts_with("/dev/fd")
            || path == "/dev/stdout"
            || path == "/dev/stderr"
        {
            return Ok(Self { file: File::create(path).with_context(failed)?, name, paths: None });
        }
        for &input in inputs {
            let input =
                fs::metadata(if is_standard(input) { Path::new("/dev/stdin") } else { input }).ok();
            if existing
                .as_ref()
                .zip(input)
                .is_some_and(|(a, b)| (a.dev(), a.ino()) == (b.dev(), b.ino()))
            {
                bail!("{name} is an input of this run: write to another file");
            }
        }
        let path = destination(path).with_context(failed)?;
        let (file, temporary) = temporary(path.parent().unwrap_or(&path)).with_context(failed)?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions()).with_context(failed)?;
        }
        Ok(Self { file, name, paths: Some((temporary, path)) })
    }

    pub fn temporary_path(&self) -> Option<&Path> {
        self.paths.as_ref().map(|(temporary, _)| temporary.as_path())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| format!("cannot write {}", self.name))
    }

    pub fn finish(self) -> Result<()> {
        let Some((temporary, path)) = self.paths else { return Ok(()) };
        // A network file system may report a full disk no sooner than this.
        self.file.sync_data().with_context(|| format!("cannot write {}", self.name))?;
        let _no_clean_up_meanwhile = unfinished();
        fs::rename(temporary, path).with_context(|| format!("cannot write {}", self.name))
    }
}
