//! The thread for slow work: calibrating, and reading and writing the state folder.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

type Job = Box<dyn FnOnce() + Send>;

/// Does jobs one at a time, in the order given.
pub(super) struct Worker {
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
    /// Each unfinished job holds a clone.
    tickets: Arc<()>,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let work = move || queue.into_iter().for_each(|job| job());
        Ok(Self {
            jobs,
            thread: thread::Builder::new().name("worker".into()).spawn(work)?,
            tickets: Arc::default(),
        })
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let ticket = self.tickets.clone();
        let job = move || {
            job();
            drop(ticket);
        };
        // A job that has panicked leaves the agent unable to save anything, so it is better restarted.
        self.jobs.send(Box::new(job)).expect("the worker has stopped");
    }

    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.tickets) == 1
    }

    /// Returns once every job so far is done.
    pub fn wait(&self) {
        let (done, wait) = mpsc::channel::<()>();
        self.run(move || drop(done));
        wait.recv().ok();
    }

    pub fn finish(self) {
        drop(self.jobs);
        self.thread.join().ok();
    }
}
