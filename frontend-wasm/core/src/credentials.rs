//! Recognizes credential files. Repository snapshots omit them, and an agent needs approval to read one.

use std::path::Path;

use crate::source::BOM;

/// The number of leading bytes that [`is_credential_content`] inspects.
pub const CONTENT_PREFIX_BYTES: usize = 8192;

/// Paths, with all files below them. Each matches at any depth.
const PROTECTED_TREES: &[&str] = &[
    ".aws",
    ".azure",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/sops",
    ".gnupg",
    ".kube",
    ".oci",
    ".password-store",
    ".secrets",
    ".ssh",
];

/// File paths. Each matches at any depth.
const FILE_PATHS: &[&str] = &[
    ".authinfo",
    ".boto",
    ".bundle/config",
    ".composer/auth.json",
    ".databrickscfg",
    ".dev.vars",
    ".docker/config.json",
    ".dockercfg",
    ".dockerconfigjson",
    ".git-credentials",
    ".gradle/gradle.properties",
    ".htpasswd",
    ".m2/settings.xml",
    ".my.cnf",
    ".mylogin.cnf",
    ".netrc",
    ".npmrc",
    ".pg_service.conf",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".terraformrc",
    ".vault-token",
    "_netrc",
    "containers/auth.json",
    "credentials.tfrc.json",
    "huggingface/token",
    "kaggle.json",
    "pgpass.conf",
    "rclone.conf",
    "token.json",
];

const FILE_EXTENSIONS: &[&str] = &[
    "bks",
    "env",
    "jceks",
    "jks",
    "kdbx",
    "key",
    "keychain",
    "keychain-db",
    "keystore",
    "keytab",
    "kubeconfig",
    "nxs",
    "ovpn",
    "p12",
    "p8",
    "pem",
    "pfx",
    "pkcs12",
    "ppk",
    "tfstate",
    "tfvars",
];

const SSH_KEY_PREFIXES: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa", "id_xmss"];

/// Stem suffixes that denote credentials in a data file, but not in source code.
const DATA_STEM_SUFFIXES: &[&str] = &["credentials", "secrets", "accesskeys", "kubeconfig"];
const DATA_EXTENSIONS: &[&str] = &[
    "",
    "cfg",
    "conf",
    "csv",
    "ini",
    "json",
    "properties",
    "toml",
    "txt",
    "xml",
    "yaml",
    "yml",
];

/// Extensions of copies and encodings, as in `client.p12.bak` and `prod.tfvars.json`.
const COPY_EXTENSIONS: &[&str] = &["backup", "bak", "json", "old", "orig"];
const TEMPLATE_WORDS: &[&str] = &["dist", "example", "sample", "template", "tmpl"];
const SOURCE_EXTENSIONS: &[&str] = &["c", "go", "h", "java", "js", "md", "py", "rb", "rs", "ts"];

/// Returns whether the relative `path` names credentials, ignoring case.
pub fn is_credential_path(path: &Path, is_directory: bool) -> bool {
    let lowercase = path.to_string_lossy().to_lowercase();
    let path = Path::new(&lowercase);
    let is_in_protected_tree = path.ancestors().any(|ancestor| {
        PROTECTED_TREES.iter().any(|tree| ancestor.ends_with(tree))
            || is_dotenv_name(get_file_name(ancestor))
    });
    is_in_protected_tree || (!is_directory && is_credential_file(path))
}

/// Returns whether the lowercase `name` is `.env` or a variant of it, other than a template such
/// as `.env.example`.
pub fn is_dotenv_name(name: &str) -> bool {
    name.starts_with(".env") && !is_template_name(name)
}

/// Returns whether `content` is a private key, or a cloud credential in JSON, whatever its file name.
/// Source code that only mentions or embeds a key does not match.
pub fn is_credential_content(content: &[u8]) -> bool {
    let prefix = content.get(..CONTENT_PREFIX_BYTES).unwrap_or(content);
    let prefix = prefix
        .utf8_chunks()
        .next()
        .map_or("", |chunk| chunk.valid());
    let text = prefix.trim_start_matches(BOM).trim_start();
    if let Some(members) = text.strip_prefix('{') {
        let top_level = members.split(['{', '}']).next().unwrap_or_default();
        let compact: String = top_level.split_whitespace().collect();
        return compact.contains(r#""private_key":"-----BEGIN"#)
            || compact.contains(r#""type":"authorized_user""#);
    }
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    let first_line = lines.next().unwrap_or_default();
    let is_key_header = |line: &str| line.starts_with("----") && line.contains("PRIVATE KEY");
    // A PEM bundle may start with parameters, a certificate or PKCS #12 attributes.
    let is_pem_bundle = first_line.starts_with("-----BEGIN ") || first_line == "Bag Attributes";
    first_line.starts_with("PuTTY-User-Key-File-")
        || first_line.starts_with("AGE-SECRET-KEY-1")
        || is_key_header(first_line)
        || (is_pem_bundle && lines.any(is_key_header))
}

fn is_credential_file(path: &Path) -> bool {
    let name = get_file_name(path).trim_end_matches('~');
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    if is_template_name(name) || SOURCE_EXTENSIONS.contains(&extension) {
        return false;
    }
    let is_ssh_key = SSH_KEY_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || (name.starts_with("ssh_host_") && name.ends_with("_key"));
    let directory_name = path.parent().map_or("", get_file_name);
    let is_credential_data = DATA_EXTENSIONS.contains(&extension)
        && (DATA_STEM_SUFFIXES
            .iter()
            .any(|suffix| stem.ends_with(suffix))
            || stem.starts_with("client_secret")
            || ["secrets", "credentials"].contains(&directory_name));
    is_ssh_key
        || is_credential_data
        || FILE_EXTENSIONS.contains(&extension)
        || FILE_PATHS
            .iter()
            .any(|file| path.with_file_name(name).ends_with(file))
        || (COPY_EXTENSIONS.contains(&extension) && is_credential_file(&path.with_file_name(stem)))
}

fn is_template_name(name: &str) -> bool {
    let mut words = name.split(['.', '-', '_']);
    words
        .next_back()
        .is_some_and(|word| TEMPLATE_WORDS.contains(&word))
}

fn get_file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credential_paths_match_at_any_depth_and_in_any_case() {
        let paths =
            "prod.nxs .docker/config.json id_ecdsa id_ed25519_sk id_rsa.old ssh_host_rsa_key
            credentials.json .cargo/credentials.toml .aws/config .config/gcloud/access_tokens.db
            .pgpass .netrc client.p12 client.p12.bak release.keystore .env .env.production .envrc
            prod.env .env~ terraform.tfstate.backup prod.tfvars.json secrets.yaml .netrc~
            secrets/db_password.txt client_secret_12.json admin_accessKeys.csv kubeconfig";
        for path in paths.split_whitespace() {
            for path in [path.to_owned(), format!("app/{}", path.to_uppercase())] {
                assert!(is_credential_path(Path::new(&path), false), "{path}");
            }
        }
    }

    #[test]
    fn source_files_and_templates_do_not_match() {
        let paths = "credentials.py secrets.py secrets/__init__.py credentials/index.ts keystore.go
            id_rsa_test.go .env.example .env.local.sample secrets.nxs.example secrets.example.yaml
            .docker/Dockerfile config.json environment.py key.rs docs/credentials.md token.py";
        for path in paths.split_whitespace() {
            assert!(!is_credential_path(Path::new(path), false), "{path}");
        }
        for directory in ["credentials", "src/secrets", ".docker", "com.acme.key"] {
            assert!(
                !is_credential_path(Path::new(directory), true),
                "{directory}"
            );
        }
    }

    #[test]
    fn content_matches_for_a_key_file_but_not_for_code_that_mentions_a_key() {
        for content in [
            "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA",
            "\u{feff}-----BEGIN PRIVATE KEY-----\r\nAAAA",
            "-----BEGIN EC PARAMETERS-----\nAAAA\n-----BEGIN EC PRIVATE KEY-----",
            "PuTTY-User-Key-File-3: ssh-ed25519",
            "# created: today\nAGE-SECRET-KEY-1AAAA",
            "{\n \"type\": \"service_account\",\n \"private_key\": \"-----BEGIN PRIVATE KEY-----",
        ] {
            assert!(is_credential_content(content.as_bytes()), "{content}");
        }
        for content in [
            "",
            "HEADER = '-----BEGIN PRIVATE KEY-----'",
            "-----BEGIN CERTIFICATE-----\nAAAA",
            r#"{"properties": {"private_key": {"type": "string"}}}"#,
        ] {
            assert!(!is_credential_content(content.as_bytes()), "{content}");
        }
    }
}
