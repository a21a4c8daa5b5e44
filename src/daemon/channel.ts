import type { McpcmdError } from "../base/errors.ts";

/** One end of a stream of messages between a command and a daemon. */
export interface Channel<Out> {
  /** `onWritten` is called when the whole message has left. Gives its size in bytes. */
  send(message: Out, onWritten?: () => void): number;
  close(): void;
}

export interface ChannelListener<In> {
  onMessage(message: In): void;
  /** What the other side sent cannot be read, and nothing more will be. */
  onUnreadable(error: McpcmdError): void;
  onClose(): void;
}

export type OpenChannel<In, Out> = (listener: ChannelListener<In>) => Channel<Out>;

/** Both ends of a channel within one process. Messages cross it without being copied. */
export function memoryChannel<A, B>(): [OpenChannel<A, B>, OpenChannel<B, A>] {
  const first = Promise.withResolvers<ChannelListener<A>>();
  const second = Promise.withResolvers<ChannelListener<B>>();
  const close = (): void => {
    for (const { promise } of [first, second]) promise.then((listener) => listener.onClose());
  };
  const endBetween =
    <In, Out>(own: PromiseWithResolvers<ChannelListener<In>>, other: Promise<ChannelListener<Out>>) =>
    (listener: ChannelListener<In>): Channel<Out> => {
      own.resolve(listener);
      const send: Channel<Out>["send"] = (message, onWritten) => {
        other.then((receiver) => receiver.onMessage(message));
        onWritten?.();
        return 0;
      };
      return { send, close };
    };
  return [endBetween(first, second.promise), endBetween(second, first.promise)];
}
