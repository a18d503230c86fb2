//! The device's name.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use crc::{CRC_64_XZ, Crc, NoTable};

const LONGEST_NAME: usize = 64;

/// Refuses a name that could not be one level of a topic and the name of a folder.
pub(super) fn check(name: &str) -> Result<()> {
    ensure!(
        name.len() <= LONGEST_NAME
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(is_allowed),
        "the device name {name:?} cannot be part of a topic; use up to {LONGEST_NAME} letters, \
         digits and - _ . : and begin with a letter or digit"
    );
    Ok(())
}

fn is_allowed(character: char) -> bool {
    character.is_alphanumeric() || "-_.:".contains(character)
}

/// The host's name, and a digest of the board and of whatever tells its cameras apart.
pub(super) fn default_name(camera: &str) -> String {
    let system = rustix::system::uname();
    name_from(&system.nodename().to_string_lossy(), &board_id(Path::new("/")), camera)
}

fn name_from(host: &str, board: &[u8], camera: &str) -> String {
    let label = host.split('.').next().unwrap_or_default();
    let plain: String = label.chars().filter(|c| c.is_ascii() && is_allowed(*c)).take(40).collect();
    let plain = plain.trim_start_matches(|c: char| !c.is_alphanumeric());
    let digest =
        Crc::<u64, NoTable>::new(&CRC_64_XZ).checksum(&[board, camera.as_bytes()].concat());
    // 48 bits keep a million devices of one host name apart.
    format!("{}-{:012x}", if plain.is_empty() { "camera" } else { plain }, digest >> 16)
}

/// Hardware comes first, since a cloned image carries its original's machine id.
fn board_id(root: &Path) -> Vec<u8> {
    let read = |path: &str| fs::read(root.join(path)).ok();
    let telling =
        |id: &Vec<u8>| id.iter().any(|byte| byte.is_ascii_alphanumeric() && *byte != b'0');
    let serial = read("sys/firmware/devicetree/base/serial-number").filter(telling);
    serial.or_else(|| burnt_in_address(root)).or_else(|| read("etc/machine-id")).unwrap_or_default()
}

/// The MAC address of a physical interface: a built-in one, if any, since a dongle comes and goes.
fn burnt_in_address(root: &Path) -> Option<Vec<u8>> {
    let interfaces = fs::read_dir(root.join("sys/class/net")).ok()?.flatten();
    let ranked = interfaces.map(|entry| entry.path()).filter_map(|path| {
        let on_usb = path.join("device").canonicalize().ok()?.to_string_lossy().contains("/usb");
        let permanent = fs::read(path.join("addr_assign_type")).ok()?.starts_with(b"0");
        let ethernet = fs::read(path.join("type")).ok()? == b"1\n";
        (permanent && ethernet).then_some((on_usb, fs::read(path.join("address")).ok()?))
    });
    ranked.min().map(|(_, address)| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clone_with(files: &[(&str, &str)]) -> Vec<u8> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [("etc/machine-id", "cloned")].iter().chain(files) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        board_id(root.path())
    }

    #[test]
    fn cloned_images_and_cameras_get_distinct_stable_names() {
        let pi = |serial| clone_with(&[("sys/firmware/devicetree/base/serial-number", serial)]);
        let pc = |address| {
            clone_with(&[
                ("sys/class/net/eth0/device", ""),
                ("sys/class/net/eth0/type", "1\n"),
                ("sys/class/net/eth0/addr_assign_type", "0\n"),
                ("sys/class/net/eth0/address", address),
            ])
        };
        let boards = [pi("10a1"), pi("10a2"), pc("b8:27:eb:00:00:01"), pc("b8:27:eb:00:00:02")];
        let names: std::collections::BTreeSet<_> = boards
            .iter()
            .flat_map(|board| {
                ["/dev/video0", "/dev/video1"].map(|at| name_from("raspberrypi", board, at))
            })
            .collect();
        assert_eq!(names.len(), 8);
        assert!(names.contains(&name_from("raspberrypi.local", &pi("10a1"), "/dev/video0")));
    }

    #[test]
    fn a_name_is_one_level_of_a_topic() {
        for bad in ["", "a/b", "a+", "#", "..", "$SYS", "a\n", &"a".repeat(65)] {
            assert!(check(bad).is_err(), "{bad:?}");
        }
        for good in
            ["gate-3", "Tür_2.links", &name_from("(none)/#", b"", ""), &name_from("", b"", "")]
        {
            check(good).unwrap();
        }
    }
}
