// Drives a broker with franz-go, which writes the protocol afresh and asks for the newest versions.
//
// Usage: franz SCENARIO BROKER TOPIC. The topic has three partitions, and names the group too.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	ctx           context.Context
	broker, topic string
)

func main() {
	var cancel context.CancelFunc
	ctx, cancel = context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	broker, topic = os.Args[2], os.Args[3]
	map[string]func(){
		"classic":      func() { resumeGroup() },
		"consumer":     func() { resumeGroup(kgo.ServerSideBalancer()) },
		"transactions": transactions,
	}[os.Args[1]]()
}

// For each codec, a new member of the group receives just what is new.
func resumeGroup(options ...kgo.Opt) {
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(),
		kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for number, codec := range codecs {
		sent := produce(fmt.Sprint("codec ", number), kgo.ProducerBatchCompression(codec))
		member := connect(append(options, kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic))...)
		expect(sent, receive(member, len(sent)))
		check(member.CommitUncommittedOffsets(ctx))
		member.Close()
	}
}

// Copies the topic in transactions, of which every other one is aborted.
func transactions() {
	sent := produce("input")
	committedOnly := kgo.FetchIsolationLevel(kgo.ReadCommitted())
	session, err := kgo.NewGroupTransactSession(
		kgo.SeedBrokers(broker), kgo.TransactionalID(topic), kgo.ConsumerGroup(topic),
		kgo.ConsumeTopics(topic), committedOnly, kgo.AllowAutoTopicCreation(),
		kgo.FetchMaxWait(100*time.Millisecond))
	check(err)
	defer session.Close()
	for attempt, copied := 0, 0; copied < len(sent); attempt++ {
		fetches := session.PollRecords(ctx, 100)
		check(fetches.Err())
		check(session.Begin())
		var copies []*kgo.Record
		for _, record := range fetches.Records() {
			copies = append(copies, &kgo.Record{Topic: topic + "_output", Value: record.Value})
		}
		check(session.ProduceSync(ctx, copies...).FirstErr())
		committed, err := session.End(ctx, attempt%2 == 1)
		check(err)
		if committed {
			copied += len(copies)
		}
	}
	expect(sent, receive(connect(kgo.ConsumeTopics(topic+"_output"), committedOnly), len(sent)))
}

func produce(label string, options ...kgo.Opt) (values []string) {
	var records []*kgo.Record
	for i := range 300 {
		values = append(values, fmt.Sprintf(`{"label":%q,"n":%d}`, label, i))
		records = append(records, kgo.KeyStringRecord(fmt.Sprint(i), values[i]))
	}
	client := connect(append(options, kgo.DefaultProduceTopic(topic))...)
	defer client.Close()
	check(client.ProduceSync(ctx, records...).FirstErr())
	return values
}

func receive(client *kgo.Client, count int) (values []string) {
	for len(values) < count {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	return values
}

func connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker),
		kgo.FetchMaxWait(100*time.Millisecond),
		kgo.WithLogger(kgo.BasicLogger(os.Stderr, kgo.LogLevelInfo, nil)))...)
	check(err)
	return client
}

// In any order.
func expect(wanted, found []string) {
	if !slices.Equal(slices.Sorted(slices.Values(wanted)), slices.Sorted(slices.Values(found))) {
		log.Panicf("wanted %v, but found %v", wanted, found)
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
