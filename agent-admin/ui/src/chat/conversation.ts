import { dispatchChangeEvent, ApiError } from "../api/client";
import { type StreamOpener, RunStream } from "../api/run-stream";
import { chatApi, runApi } from "../api/routes";
import { type Checklist, isUnfinished, type Proposal, type Run } from "../api/types";
import { type Message, buildChatRequest } from "./message";

const RETRY_DELAY_MS = 3_000;

/** Client state of one thread, and the event stream of its active run. */
export class Conversation {
  /** Oldest first. */
  runs: Run[] = [];
  proposals: Proposal[] = [];
  checklist: Checklist | null = null;
  /** The pagination cursor for runs older than `runs`. */
  earlierRunsCursor?: string | null;
  stream?: RunStream;
  /** A message that the server has yet to confirm. */
  pendingMessage?: Message;
  loadError?: ApiError;
  /** Messages sent from this page, by run id. The server returns only their text. */
  readonly sentMessages = new Map<string, Message>();
  #loadCount = 0;
  #isClosed = false;

  constructor(
    public thread: string | undefined,
    private readonly onChange: () => void,
  ) {}

  close(): void {
    this.#isClosed = true;
    this.stream?.close();
  }

  async refresh(): Promise<void> {
    const thread = this.thread;
    const loadId = ++this.#loadCount;
    if (!thread || this.#isClosed) return;
    try {
      const [{ checklist }, runs, proposals] = await Promise.all([
        chatApi.getThread(thread),
        chatApi.listRuns(thread),
        chatApi.listProposals(thread),
      ]);
      if (loadId !== this.#loadCount) return;
      this.checklist = checklist;
      this.proposals = proposals;
      this.loadError = undefined;
      if (this.earlierRunsCursor === undefined) this.earlierRunsCursor = runs.next;
      this.#mergeRuns(runs.items);
      this.#streamNextRun();
    } catch (error) {
      if (loadId !== this.#loadCount) return;
      this.loadError = ApiError.from(error);
      if (this.loadError.isRetryable)
        setTimeout(() => loadId === this.#loadCount && void this.refresh(), RETRY_DELAY_MS);
    }
    this.onChange();
  }

  async loadEarlierRuns(): Promise<void> {
    if (!this.thread || !this.earlierRunsCursor) return;
    const { items, next } = await chatApi.listRuns(this.thread, this.earlierRunsCursor);
    this.earlierRunsCursor = next;
    this.#mergeRuns(items);
  }

  /**
   * Resolves, once the run ends, to whether the server accepted `message`. Throws a non-retryable
   * `ApiError`.
   */
  async send(agent: string, message: Message): Promise<boolean> {
    if (this.stream ?? this.pendingMessage) return false;
    this.pendingMessage = message;
    try {
      const body = await buildChatRequest(message, this.thread);
      await this.#streamRun((signal) => chatApi.send(agent, body, signal));
      return this.pendingMessage !== message;
    } finally {
      if (this.pendingMessage === message) this.pendingMessage = undefined;
      this.onChange();
    }
  }

  async stop(): Promise<void> {
    const run = this.stream?.run;
    if (run) await runApi.stop(run.id);
    else this.stream?.close();
  }

  /** Returns the latest edit of each of `run`'s proposals. */
  listProposals(run: Run): Proposal[] {
    const findLatestEdit = (proposal: Proposal): Proposal => {
      const edited = this.proposals.find(({ replaces }) => replaces === proposal.id);
      return edited ? findLatestEdit(edited) : proposal;
    };
    const belongsToRun = (proposal: Proposal) =>
      proposal.run === run.id || run.result.proposals.includes(proposal.id);
    return this.proposals.filter(belongsToRun).map(findLatestEdit).reverse();
  }

  #mergeRuns(runs: Run[]): void {
    const runsById = new Map(this.runs.map((run) => [run.id, run]));
    for (const run of runs) {
      // A stale list response must not overwrite a finished run.
      const knownRun = runsById.get(run.id);
      if (!knownRun || isUnfinished(knownRun) || !isUnfinished(run)) runsById.set(run.id, run);
    }
    this.runs = [...runsById.values()].sort((left, right) => (left.id < right.id ? -1 : 1));
  }

  /**
   * Streams one run at a time: a thread's runs are sequential, and browsers limit connections per
   * host.
   */
  #streamNextRun(): void {
    const nextRun = this.runs.find(isUnfinished);
    if (!nextRun || this.stream || this.pendingMessage || this.#isClosed) return;
    this.#streamRun((signal) => runApi.streamEvents(nextRun.id, signal), nextRun).catch(
      (error: unknown) => {
        this.loadError = ApiError.from(error);
        this.onChange();
      },
    );
  }

  async #streamRun(openStream: StreamOpener, knownRun?: Run): Promise<void> {
    const stream = new RunStream(() => {
      const { run } = stream;
      if (run && this.runs.find(({ id }) => id === run.id) !== run) this.#mergeRuns([run]);
      if (run && !knownRun && this.pendingMessage) {
        this.sentMessages.set(run.id, this.pendingMessage);
        this.thread = run.thread ?? undefined;
        this.pendingMessage = undefined;
      }
      this.onChange();
    });
    this.stream = stream;
    stream.run = knownRun;
    this.onChange();
    try {
      if (await stream.readUntilFinished(openStream)) dispatchChangeEvent();
    } finally {
      if (this.stream === stream) this.stream = undefined;
      this.onChange();
    }
  }
}
