//! Tells of a run's progress: in one line that a terminal redraws, or now and then in a log.

use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{RecvTimeoutError, Sender, bounded};
use indicatif::{HumanCount, HumanDuration};

use super::gauge::Gauge;
use super::message::{line, say};
use crate::header::Header;
use crate::record::place_of_key;

const REDRAW: Duration = Duration::from_millis(250);
/// A log gets its first line after a second. The pause then doubles, up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// It stops when it is dropped.
pub(crate) struct Meter {
    gauge: Arc<Gauge>,
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Meter {
    pub fn start(gauge: Arc<Gauge>, header: &Header, logs: bool, quiet: bool) -> Result<Self> {
        let bar = line("{msg}", 0, quiet || logs);
        if bar.is_hidden() && !logs {
            return Ok(Self { gauge, thread: None });
        }
        let names =
            Vec::from_iter(header.contigs.iter().map(|(name, _)| name.escape_ascii().to_string()));
        let (watched, started, (stop, stopped)) = (gauge.clone(), Instant::now(), bounded(0));
        let tell = move || {
            let (mut pause, text) = (if logs { Duration::from_secs(1) } else { REDRAW }, || {
                describe(&watched, &names, started.elapsed())
            });
            loop {
                let is_last = stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
                if logs {
                    say(format_args!("progress: {}", text()));
                    pause = LONGEST_PAUSE.min(2 * pause);
                } else {
                    bar.set_message(text());
                }
                if is_last {
                    break;
                }
            }
        };
        Ok(Self { gauge, thread: Some((stop, Builder::new().spawn(tell)?)) })
    }

    pub fn gauge(&self) -> Arc<Gauge> {
        self.gauge.clone()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

fn describe(gauge: &Gauge, contigs: &[String], elapsed: Duration) -> String {
    let rate = gauge.records() as f64 / elapsed.as_secs_f64().max(1e-3);
    let mut parts =
        vec![format!("{} records in {:.0} s", HumanCount(gauge.records()), elapsed.as_secs_f64())];
    let place = place_of_key(gauge.key()).filter(|_| gauge.key() > 0);
    parts.extend(place.and_then(|(contig, at)| {
        Some(format!("at {}:{}", contigs.get(contig as usize)?, i64::from(at) + 1))
    }));
    parts.push(format!("{} a second", HumanCount(rate as u64)));
    if let Some(share) = gauge.share() {
        parts.push(format!("{:.0}% done", 100.0 * share));
        let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share).ok();
        parts.extend(
            left.filter(|left| left.as_secs() > 0)
                .map(|left| format!("about {} left", HumanDuration(left))),
        );
    }
    parts.join(", ")
}
