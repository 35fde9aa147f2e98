import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's own Metastore in the working directory. Its stock launcher cannot bind to loopback. */
public class Metastore {
  public static void main(String[] args) throws Exception {
    System.setProperty("hive.metastore.warehouse.dir", System.getProperty("user.dir") + "/files");
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("hive.metastore.disallow.incompatible.col.type.changes", "false");
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    HiveConf conf = new HiveConf();
    TxnDbUtil.prepDb(conf); // Iceberg commits take locks, which live in these tables.

    IHMSHandler handler =
        RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    var processor = new TSetIpAddressProcessor<>(handler);
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor)).serve();
  }
}
