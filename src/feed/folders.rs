//! True classes from the folders that images lie in.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow, ensure};

use crate::outputs::Outputs;
use crate::source::{Kind, match_names};

/// The class of each folder directly below a SOURCE.
pub(super) struct ClassFolders {
    classes: HashMap<String, u32>,
    /// The folders, if nothing but their order says which class each is.
    pub sorted: Option<Vec<String>>,
}

impl ClassFolders {
    /// Unasked, folders are classes only if all bear the names of classes: most are dates or sites.
    pub fn recognize(kinds: &[Kind], class_names: &[String]) -> Option<Self> {
        Self::by_name(folders(kinds)?, class_names).ok()
    }

    /// For `--labels folders`: by name, by number, or else in the order that torchvision gives them.
    pub fn require(kinds: &[Kind], class_names: &[String]) -> Result<Self> {
        let folders = folders(kinds)
            .context("--labels folders needs every image in a folder of its class, below SOURCE")?;
        let numbers: Option<Vec<u32>> = folders.iter().map(|folder| folder.parse().ok()).collect();
        match (Self::by_name(folders.clone(), class_names), numbers) {
            (Ok(named), _) => Ok(named),
            (_, Some(numbers)) => {
                Ok(Self { classes: folders.into_iter().zip(numbers).collect(), sorted: None })
            }
            (Err(unknown), None) if !class_names.is_empty() => Err(unknown),
            _ => Ok(Self {
                classes: folders.iter().cloned().zip(0..).collect(),
                sorted: Some(folders),
            }),
        }
    }

    fn by_name(folders: Vec<String>, class_names: &[String]) -> Result<Self> {
        let places = match_names(class_names, &folders).map_err(|folder| {
            anyhow!("the folder {folder:?} is not named after one of the model's classes")
        })?;
        let classes =
            folders.into_iter().zip(places.into_iter().map(|place| place as u32)).collect();
        Ok(Self { classes, sorted: None })
    }

    /// The class of the image `name`, about which the model said `outputs`.
    pub fn label(&self, name: Option<&str>, outputs: Option<Outputs>) -> Result<Option<u32>> {
        if let (Some(sorted), Some(Outputs::Classes(said))) = (&self.sorted, outputs) {
            let (folders, classes) = (sorted.len(), said.scores.len().max(2));
            ensure!(
                said.scores.is_empty() || folders == classes,
                "there are {folders} folders for {classes} classes, so their order does not say \
                 which is which; add --class-names"
            );
        }
        Ok(name.and_then(top_folder).and_then(|folder| self.classes.get(folder).copied()))
    }
}

fn top_folder(name: &str) -> Option<&str> {
    name.split_once('/').map(|(folder, _)| folder)
}

/// None unless every image lies in one.
fn folders(kinds: &[Kind]) -> Option<Vec<String>> {
    let mut folders = BTreeSet::new();
    for kind in kinds {
        for name in kind.folder_entries()? {
            folders.insert(top_folder(name)?);
        }
    }
    (!folders.is_empty()).then(|| folders.into_iter().map(str::to_owned).collect())
}
