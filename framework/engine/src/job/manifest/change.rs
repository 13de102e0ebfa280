//! The ways in which a topology can differ from what is stored, and how to tell the user.

use std::collections::BTreeSet;

use super::{Entry, Manifest};
use crate::topology::{TopicKind, TopicNode};

/// A difference that would orphan or misread the content of a store or a repartition topic.
pub(super) enum Change {
    Removed,
    /// It was retired, and has missed what has happened since.
    Returned,
    Kind {
        was: String,
        is: String,
    },
    Keys {
        was: String,
        is: String,
    },
    Values {
        was: String,
        is: String,
    },
    Moved {
        was: String,
        is: String,
    },
}

impl Change {
    pub(super) fn find(stored: &Manifest, before: &Entry, now: Option<&Entry>) -> Vec<Self> {
        let Some(now) = now else { return vec![Self::Removed] };
        if before.retired {
            return vec![Self::Returned];
        }
        let mut changes = Vec::new();
        if let (Some(was), Some(is)) = (&before.kind, &now.kind)
            && was != is
        {
            changes.push(Self::Kind { was: was.clone(), is: is.clone() });
        }
        if before.key != now.key {
            changes.push(Self::Keys { was: before.key.clone(), is: now.key.clone() });
        }
        let is_unread = |held: &&String| now.value_formats().all(|read| read != *held);
        if let Some(was) = before.value_formats().rfind(is_unread) {
            changes.push(Self::Values { was: was.clone(), is: now.value.clone() });
        }
        // Tasks whose inputs are all new refuse state by themselves, unless somebody has set their offsets.
        let has_moved = !before.inputs.is_empty()
            && before.inputs.is_disjoint(&now.inputs)
            && now.inputs.iter().any(|input| stored.anchors.contains_key(input) || is_repartition(input));
        if has_moved {
            changes.push(Self::Moved { was: list(&before.inputs), is: list(&now.inputs) });
        }
        changes
    }

    /// What has happened to it, after the words of [`subject`].
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Removed => "has been removed or renamed".into(),
            Self::Returned => "was retired, and is used again".into(),
            Self::Kind { was, is } => format!("holds {was}, but is now set to hold {is}"),
            Self::Keys { was, is } => format!("holds its keys as {was}, but is now set to {is}"),
            Self::Values { was, is } => format!("holds its values as {was}, but is now set to {is}"),
            Self::Moved { was, is } => {
                format!("belongs to the tasks of {was}, but is now used by those of {is}")
            }
        }
    }

    pub(super) fn remedy(&self, topic: &TopicNode, full_name: &str) -> String {
        let name = &topic.name;
        match (self, topic.kind) {
            (Self::Returned, _) => format!("use another name than {name}, or delete the topic {full_name}"),
            (_, TopicKind::Repartition) => format!(
                "let the version before work off {full_name}, or give up its records with \
                 retire_repartition({name:?}) and use another name"
            ),
            (Self::Removed, _) => {
                format!("keep the name {name}, or give up its state with retire_store({name:?})")
            }
            (Self::Values { was, .. }, _) => format!(
                "go back to {was}, give {name} a Versioned codec with a step for it, or \
                 start afresh under another name with retire_store({name:?})"
            ),
            _ => format!(
                "leave {name} as it was, or start afresh under another name with retire_store({name:?})"
            ),
        }
    }
}

pub(super) fn subject(topic: &TopicNode) -> String {
    let what = if topic.kind == TopicKind::Changelog { "store" } else { "repartition topic" };
    format!("the {what} {}", topic.name)
}

/// Versions that share out the same input by different topics would both run its tasks, and neither be fenced.
pub(super) fn moved_anchors(stored: &Manifest, wanted: &Manifest) -> impl Iterator<Item = String> {
    stored.anchors.iter().filter_map(|(input, was)| {
        let is = wanted.anchors.get(input).filter(|is| *is != was)?;
        Some(format!("the tasks of {input} were shared out by {was}, and are now by {is}"))
    })
}

fn is_repartition(input: &str) -> bool {
    input.ends_with("-repartition")
}

fn list(inputs: &BTreeSet<String>) -> String {
    Vec::from_iter(inputs.iter().map(String::as_str)).join(" and ")
}
