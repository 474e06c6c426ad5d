-- Version 0.1.0 allowed custom types with the names of these built-in ones. Their pages are plain
-- Markdown, so they keep a type of their own. The record is renamed last: it selects the others.
UPDATE pages SET kind = kind || '_custom' WHERE kind IN
    (SELECT name FROM records WHERE kind = 'content_type' AND name IN ('article', 'event'));
UPDATE changes SET name = name || '_custom' WHERE kind = 'content_type' AND name IN
    (SELECT name FROM records WHERE kind = 'content_type' AND name IN ('article', 'event'));
UPDATE records SET name = name || '_custom'
WHERE kind = 'content_type' AND name IN ('article', 'event');
