//! Files that are not pages. An image is stored in the media library, and any other file only by
//! its path and size.

use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};
use sqlx::SqliteConnection;

const MAX_IMAGE_BYTES: u64 = 20_000_000;

/// Returns the media type of `path`, if its extension is an image's.
pub(crate) fn get_image_type(path: &str) -> Option<&'static str> {
    Some(match &*path.rsplit_once('.')?.1.to_ascii_lowercase() {
        "avif" => "image/avif",
        "gif" => "image/gif",
        "jpeg" | "jpg" => "image/jpeg",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "webp" => "image/webp",
        _ => return None,
    })
}

/// The error is the reason for the import's report.
pub(super) fn read_image(file: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut read_bytes = || {
        if !file.symlink_metadata()?.is_file() {
            return Err(std::io::Error::other(super::NOT_A_PLAIN_FILE));
        }
        std::fs::File::open(file)?.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)
    };
    if read_bytes().map_err(|error| error.to_string())? as u64 > MAX_IMAGE_BYTES {
        return Err(format!("it is larger than {MAX_IMAGE_BYTES} bytes"));
    }
    Ok(bytes)
}

pub(super) async fn store_image(
    db: &mut SqliteConnection,
    path: &str,
    media_type: &str,
    bytes: &[u8],
) -> sqlx::Result<()> {
    let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let insert = sqlx::query(
        "INSERT INTO pictures VALUES (?1, '', 1, ?2, ?3) ON CONFLICT DO UPDATE SET in_library = 1;
         INSERT OR REPLACE INTO picture_paths VALUES (?4, ?1)",
    );
    let insert = insert.bind(digest).bind(media_type).bind(bytes).bind(path);
    insert.execute(db).await.map(drop)
}
