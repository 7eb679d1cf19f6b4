/** Files in memory, for the planner to read. Each save takes a millisecond. */
export class MemoryTree {
  private readonly files = new Map();

  constructor(private readonly clock) {}

  save(path, content) {
    this.files.set(path, { bytes: Buffer.from(content), at: ++this.clock.ms });
  }

  list(under) {
    const paths = [...this.files.keys()].filter((path) => under === '' || path === under);
    return paths.map((path) => [path, this.stat(path)]);
  }

  stat(path) {
    const file = this.files.get(path);
    return file && { signature: String(file.at), size: file.bytes.length, modifiedMs: file.at, changedMs: file.at };
  }

  read(path) {
    return this.files.get(path)?.bytes;
  }
}
