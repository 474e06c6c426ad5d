//! Detects secret fields by name.

/// A field is a secret if its name, in lowercase and without separators, ends in one of these.
const SECRET_NAMES: &[PackedName] = &pack_names([
    "accesskey",
    "apikey",
    "apikeys",
    "authorization",
    "connectionstring",
    "credential",
    "credentials",
    "databaseurl",
    "encryptionkey",
    "licensekey",
    "passphrase",
    "passwd",
    "password",
    "passwordhash",
    "passwords",
    "privatekey",
    "secret",
    "secretkey",
    "secrets",
    "signingkey",
    "token",
    "webhookurl",
]);
const NON_SECRET_NAMES: &[PackedName] = &pack_names(["pagetoken", "nexttoken", "designtoken"]);

/// A prefilter, indexed by the low five bits of a secret name's last letter. Each entry has a bit
/// set for the low five bits of the letter before it.
const SUFFIX_BITMAP: [u32; 32] = {
    let mut bitmap = [0; 32];
    let mut index = 0;
    while index < SECRET_NAMES.len() {
        let name = SECRET_NAMES[index].0;
        bitmap[name as usize % 32] |= 1 << ((name >> 8) % 32);
        index += 1;
    }
    bitmap
};

/// Whether `text` ends in the name of a secret field. The name extends back to the last `"`, if
/// any.
#[inline]
pub fn ends_in_secret_name(text: &[u8]) -> bool {
    let letters = text
        .iter()
        .rev()
        .take_while(|byte| **byte != b'"')
        .filter(|byte| !matches!(byte, b'_' | b'-' | b'.' | b' '));
    // The last two letters rule out nearly every name.
    let mut suffix_letters = letters.clone();
    let (Some(last), Some(second_last)) = (suffix_letters.next(), suffix_letters.next()) else {
        return false;
    };
    if SUFFIX_BITMAP[usize::from(last % 32)] >> (second_last % 32) & 1 == 0 {
        return false;
    }

    let mut tail = [0; 16];
    tail.iter_mut().zip(letters).for_each(|(slot, letter)| *slot = letter.to_ascii_lowercase());
    let tail = u128::from_le_bytes(tail);
    let has_suffix = |&(name, mask): &PackedName| tail & mask == name;
    SECRET_NAMES.iter().any(has_suffix) && !NON_SECRET_NAMES.iter().any(has_suffix)
}

/// Whether `text` has a JSON property that is named like a secret.
#[cfg(feature = "cms")]
pub(crate) fn has_secret_property(text: &str) -> bool {
    text.split_inclusive(':').any(|part| {
        let name = part.trim_end_matches(':').trim_end().strip_suffix('"');
        name.is_some_and(|name| ends_in_secret_name(name.trim_end_matches('\\').as_bytes()))
    })
}

/// A name of up to 16 bytes packed into an integer, and the mask of its bits. Every field name of
/// every result is compared with these.
type PackedName = (u128, u128);

const fn pack_names<const N: usize>(words: [&str; N]) -> [PackedName; N] {
    let mut names = [(0, 0); N];
    let mut index = 0;
    while index < N {
        let word = words[index].as_bytes();
        let mut bytes = [0; 16];
        bytes.split_at_mut(16 - word.len()).1.copy_from_slice(word);
        names[index] = (u128::from_be_bytes(bytes), u128::MAX >> (128 - 8 * word.len()));
        index += 1;
    }
    names
}
