//! A host that is reached through any command that runs its arguments elsewhere.

use std::sync::Arc;

use async_trait::async_trait;

use super::backend::{Backend, Piped, Place, Programs, Queue, Result};

pub(super) struct Exec {
    program: String,
    args: Vec<String>,
    programs: Programs,
}

impl Exec {
    pub(super) fn new(program: &str, args: &[String], programs: Programs) -> Self {
        Self {
            program: program.to_owned(),
            args: [args, &["sh".to_owned()]].concat(),
            programs,
        }
    }
}

#[async_trait]
impl Backend for Exec {
    async fn place(self: Arc<Self>, _: &str, _: &Queue) -> Result<Arc<dyn Place>> {
        Ok(self)
    }
}

#[async_trait]
impl Place for Exec {
    async fn shell(&self) -> Result<Piped> {
        self.programs.spawn(&self.program, &self.args, Vec::new())
    }

    fn by_hand(&self) -> String {
        let words = [&self.program].into_iter().chain(&self.args);
        let line = shlex::try_join(words.map(String::as_str));
        format!("echo hostname | {}", line.unwrap_or_default())
    }
}
