// SPDX-License-Identifier: MIT
// usage: node node_client.js PORT PASSWORD, with the npm package "redis" on NODE_PATH
const assert = require('node:assert/strict');
const { createClient } = require('redis');

async function check(options) {
	const url = `redis://:${process.argv[3]}@127.0.0.1:${process.argv[2]}`;
	const client = createClient({ url, name: 'tests', socket: { connectTimeout: 120000 }, ...options });
	const listener = client.duplicate();
	await Promise.all([client.connect(), listener.connect()]);

	assert.equal(await client.sendCommand(['DQ.ADD', 'q', 'héllo', 'ID', 'a', 'DELAY', '100']), 'a');
	const [[id, payload, due, attempt, receipt, reason]] =
		await client.sendCommand(['DQ.TAKE', 'q', 'BLOCK', '0']);
	assert.deepEqual([id, payload, attempt, reason], ['a', 'héllo', 1, null]);
	assert.ok(due <= Date.now());
	assert.equal(await client.sendCommand(['DQ.ACK', 'q', receipt]), 1);
	await assert.rejects(client.lPush('list', 'x'), /unknown command 'LPUSH'/);
	assert.deepEqual(await client.multi().addCommand(['DQ.ADD', 't', 'x', 'ID', 'a']).setEx('k', 99, 'v').exec(),
			 ['a', 'OK']);

	let hear;
	const heard = new Promise((resolve) => { hear = resolve; });
	await client.configSet('notify-keyspace-events', 'Ex');
	await listener.subscribe('__keyevent@0__:expired', hear);
	assert.equal(await client.set('xiaofu', '123', { PX: 100 }), 'OK');
	assert.equal(await heard, 'xiaofu');
	assert.equal(await client.ttl('xiaofu'), -2);
	await Promise.all([client.quit(), listener.quit()]);
}

(async () => {
	for (const options of [{}, { RESP: 2 }, { RESP: 3 }])
		await check(options);
	console.log(require('redis/package.json').version);
})();
