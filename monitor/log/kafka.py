"""The log on Kafka."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from kafka import KafkaAdminClient, KafkaProducer, errors

from monitor.config.servers import Kafka
from monitor.log.contract import Consumer, Message, StoredPositions, Topic
from monitor.log.kafka_client import client_options, reaching
from monitor.log.kafka_produce import discard, produce

# kafka-python's producer has no memory cap of its own.
_IN_FLIGHT = 20_000


class KafkaLog:
    def __init__(self, config: Kafka) -> None:
        self._config = config
        self._names = {
            "posts": config.topic,
            "labels": config.labels_topic or f"{config.topic}-labels",
        }
        self._producer: KafkaProducer | None = None
        self._publishing = threading.Lock()

    def prepare(self) -> str:
        posts, labels = self._names.values()
        wanted = {
            posts: {"num_partitions": self._config.partitions},
            labels: {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}},
        }
        with self._admin() as admin:
            for name, partitions in self._partitions(admin).items():
                if not partitions:
                    with suppress(errors.TopicAlreadyExistsError):
                        admin.create_topics({name: wanted[name]}, wait_for_metadata=True)
        return f"Kafka at {self._config.bootstrap_servers}, topics {posts} and {labels}"

    def describe(self) -> str:
        """The topics, for a person. Creates nothing."""
        with self._admin() as admin:
            return "; ".join(
                f"{name}: {f'{count} partition(s)' if count else 'will be created'}"
                for name, count in self._partitions(admin).items()
            )

    def publish(self, topic: Topic, messages: Sequence[Message]) -> None:
        with self._publishing, reaching(self._config):
            try:
                for start in range(0, len(messages), _IN_FLIGHT):
                    self._send(self._names[topic], messages[start : start + _IN_FLIGHT])
            except errors.KafkaError:
                self.close()
                raise

    def consumer(self, topic: Topic, stored: StoredPositions) -> Consumer:
        from monitor.log.kafka_consumer import GroupConsumer

        self.prepare()
        group = self._config.group_id + ("" if topic == "posts" else f"-{topic}")
        return GroupConsumer(self._config, self._names[topic], group, stored)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            discard(producer)

    @contextmanager
    def _admin(self) -> Iterator[KafkaAdminClient]:
        options = client_options(self._config)
        with reaching(self._config), closing(KafkaAdminClient(**options)) as admin:
            yield admin

    def _partitions(self, admin: KafkaAdminClient) -> dict[str, int]:
        """How many each topic has: 0 for one that is missing."""
        topics = admin.describe_topics(list(self._names.values()))
        for topic in topics:
            if topic["error_code"] not in (0, errors.UnknownTopicOrPartitionError.errno):
                raise errors.for_code(topic["error_code"])(topic["name"])
        return {topic["name"]: len(topic["partitions"]) for topic in topics}

    def _send(self, topic: str, messages: Sequence[Message]) -> None:
        if self._producer is None:
            self.prepare()
            self._producer = KafkaProducer(
                **client_options(self._config),
                enable_idempotence=True,
                metrics_enabled=False,
                allow_auto_create_topics=False,
                compression_type="lz4",
                delivery_timeout_ms=60_000,
                max_block_ms=15_000,
            )
        produce(self._producer, topic, messages)
